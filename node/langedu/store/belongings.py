"""What stays on the recording node beside its records: xAPI documents and attachments."""

from collections.abc import Collection
from uuid import UUID

from langedu.ledger.keys import derive
from langedu.store.attachments import Attachments
from langedu.store.blinding import Blinder
from langedu.store.database import Database
from langedu.store.documents import Documents
from langedu.store.folders import Folder
from langedu.store.vault import Vault


class Belongings:
    def __init__(self, db: Database, blinder: Blinder, key: bytes) -> None:
        vault = Vault(db, derive(key, "vault"))
        self._blinder = blinder
        self.documents = Documents(db, vault, derive(key, "documents"))
        self.attachments = Attachments(db, vault, derive(key, "attachments"))

    def record_id(self, member: int, statement_id: str) -> int:
        """What `attachments` knows a record by."""
        return self._blinder.record_id(member, UUID(statement_id).bytes)

    def forget_folder(self, folder: Folder) -> None:
        """One of this node's folders is erased."""
        self.documents.forget(folder)

    def forget_records(self, record_ids: Collection[int]) -> None:
        """These records of this node's, by blinded id, are erased for good."""
        self.attachments.forget(record_ids)
