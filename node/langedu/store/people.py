"""What this node keeps for the people who use it, all of it sealed."""

from collections.abc import Iterable

from nacl.secret import SecretBox

from langedu.store.blinding import Blinder, Term
from langedu.store.database import Database
from langedu.store.folders import Folder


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
