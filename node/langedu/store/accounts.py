"""The accounts that the operator has authorised to spend this member's gas."""

from langedu.store.database import Database


class RelayedAccounts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __contains__(self, account: bytes) -> bool:
        return bool(self._db.value("SELECT 1 FROM relayed_accounts WHERE account = ?", account))

    def all(self) -> list[bytes]:
        """Oldest first."""
        return self._db.column("SELECT account FROM relayed_accounts ORDER BY rowid")

    def add(self, account: bytes) -> None:
        with self._db.transaction():
            self._db.execute("INSERT OR IGNORE INTO relayed_accounts VALUES (?)", (account,))

    def remove(self, account: bytes) -> None:
        with self._db.transaction():
            self._db.execute("DELETE FROM relayed_accounts WHERE account = ?", (account,))
