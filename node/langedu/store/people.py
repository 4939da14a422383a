"""What this node keeps for the people who use it, all of it sealed."""

from collections.abc import Iterable

from nacl.secret import SecretBox

from langedu.store.blinding import Blinder, Term
from langedu.store.database import Database
from langedu.store.folders import Access, Folder


class Guests:
    """Hosted guardians' wallets. Only their passwords open them."""

    def __init__(self, db: Database, blinder: Blinder) -> None:
        self._db = db
        self._blinder = blinder

    def get(self, username: str) -> tuple[bytes, bytes] | None:
        """The password's salt, and the sealed wallet."""
        sql = "SELECT salt, sealed FROM hosted_guardians WHERE name = ?"
        row: tuple[bytes, bytes] | None = self._db.row(sql, self._name(username))
        return row

    def put(self, username: str, salt: bytes, sealed: bytes) -> None:
        row = (self._name(username), salt, bytes(sealed))
        self._db.execute("REPLACE INTO hosted_guardians VALUES (?, ?, ?)", row)

    def _name(self, username: str) -> int:
        return self._blinder.term(Term.NAME, username.casefold())


class Nicknames:
    """What this node's own guardian calls the learner of a folder."""

    def __init__(self, db: Database, key: bytes) -> None:
        self._db = db
        self._box = SecretBox(key)

    def set(self, folder: Folder, name: str) -> None:
        row = (folder.id, bytes(self._box.encrypt(name.encode())))
        self._db.execute("REPLACE INTO nicknames VALUES (?, ?)", row)

    def of(self, folders: Iterable[Folder]) -> str | None:
        for folder in folders:
            if sealed := self._db.value("SELECT sealed FROM nicknames WHERE folder = ?", folder.id):
                return self._box.decrypt(sealed).decode()
        return None

    def follow(self, before: Folder, access: Access) -> None:
        """Keep a detached folder's nickname for the notice, until it or the learner is erased."""
        if access.erased:
            learner = before.learner if access.with_learner else None
            sql = "DELETE FROM detachments WHERE folder = ? OR learner = ?"
            self._db.execute(sql, (before.id, learner))
        elif before.learner not in (None, access.learner):
            self._db.execute(
                "INSERT INTO detachments "
                "VALUES (?1, ?2, (SELECT sealed FROM nicknames WHERE folder = ?1))",
                (before.id, before.learner),
            )

    def was_detached(self, learner: bytes) -> bool:
        return bool(self._db.value("SELECT 1 FROM detachments WHERE learner = ?", learner))

    def of_detached(self, learner: bytes) -> str | None:
        sql = "SELECT sealed FROM detachments WHERE learner = ? AND sealed IS NOT NULL"
        sealed = self._db.value(sql, learner)
        return self._box.decrypt(sealed).decode() if sealed else None
