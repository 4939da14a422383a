"""The contents of records' attachments. Each is kept once, until its last record is erased."""

from collections.abc import Collection

from langedu.ledger.keys import derive
from langedu.store.database import Database, json_array
from langedu.store.entries import AMONG
from langedu.store.vault import Vault


class Attachments:
    """Records are named by blinded id. Writes run inside the caller's transaction."""

    def __init__(self, db: Database, vault: Vault, key: bytes) -> None:
        self._db = db
        self._vault = vault
        self._key = key

    def put(self, record_id: int, sha2: str, content: bytes) -> None:
        db, digest = self._db, self._digest(sha2)
        if not db.row("SELECT 1 FROM attachment_contents WHERE digest = ?", digest):
            row = (digest, self._vault.put(content))
            db.execute("INSERT INTO attachment_contents VALUES (?, ?)", row)
        db.execute("INSERT OR IGNORE INTO attachments VALUES (?, ?)", (record_id, digest))

    def get(self, record_id: int, sha2: str) -> bytes | None:
        """Only what was sent with this record: knowing a sum gives no right to its content."""
        handle = self._db.value(
            "SELECT content FROM attachments JOIN attachment_contents USING (digest) "
            "WHERE record = ? AND digest = ?",
            record_id,
            self._digest(sha2),
        )
        return None if handle is None else self._vault.get(handle)

    def forget(self, record_ids: Collection[int]) -> None:
        unlink = f"DELETE FROM attachments WHERE record {AMONG} RETURNING digest"
        for digest in set(self._db.column(unlink, json_array(record_ids))):
            if handle := self._db.value(
                "DELETE FROM attachment_contents WHERE digest = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM attachments WHERE digest = ?1) RETURNING content",
                digest,
            ):
                self._vault.destroy(handle)

    def _digest(self, sha2: str) -> bytes:
        return derive(self._key, sha2.lower())
