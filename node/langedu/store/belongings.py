"""What stays on the recording node beside its records: xAPI documents and attachments."""

from collections.abc import Collection

from langedu.store.blinding import Blinder
from langedu.store.database import Database
from langedu.store.folders import Folder


class Belongings:
    def __init__(self, db: Database, blinder: Blinder, key: bytes) -> None:
        self._db = db

    def forget_folder(self, folder: Folder) -> None:
        """One of this node's folders is erased. Its tags are still there."""

    def forget_records(self, record_ids: Collection[int]) -> None:
        """These records of this node's, by blinded id, are erased for good."""
