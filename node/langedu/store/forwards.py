"""The stores that this node forwards to, and how far each has got. Each change is a transaction."""

from typing import NamedTuple

from nacl.secret import SecretBox

from langedu.store.database import Database


class Target(NamedTuple):
    url: str
    position: int
    sent: int
    refused: int
    refused_position: int | None
    refused_status: int | None


class Forwards:
    def __init__(self, db: Database, key: bytes) -> None:
        self._db = db
        self._box = SecretBox(key)

    def active(self) -> dict[str, Target]:
        sql = f"SELECT {', '.join(Target._fields)} FROM forwards WHERE sealed_login IS NOT NULL"
        return {row[0]: Target(*row) for row in self._db.rows(f"{sql} ORDER BY url")}

    def contacted(self) -> list[str]:
        return self._db.column("SELECT url FROM forwards WHERE contacted ORDER BY url")

    def login(self, url: str) -> bytes:
        sealed = self._db.value("SELECT sealed_login FROM forwards WHERE url = ?", url)
        return self._box.decrypt(sealed)

    def add(self, url: str, login: bytes, *, resend: bool) -> None:
        anew = ", position = 0, sent = 0, refused = 0, refused_position = NULL" if resend else ""
        with self._db.transaction():
            self._db.execute(
                "INSERT INTO forwards (url, sealed_login) VALUES (?1, ?2) "
                f"ON CONFLICT DO UPDATE SET sealed_login = ?2 {anew}",
                (url, bytes(self._box.encrypt(login))),
            )

    def remove(self, url: str) -> None:
        self._update(url, "sealed_login = NULL")

    def note_contact(self, url: str) -> None:
        if url not in self.contacted():
            self._update(url, "contacted = 1")

    def note_sent(self, url: str, position: int, count: int) -> None:
        self._update(url, "position = ?, sent = sent + ?", position, count)

    def note_refused(self, url: str, position: int, status: int) -> None:
        changes = "position = ?1, refused = refused + 1, refused_position = ?1, refused_status = ?2"
        self._update(url, changes, position, status)

    def _update(self, url: str, changes: str, *values: int) -> None:
        with self._db.transaction():
            self._db.execute(f"UPDATE forwards SET {changes} WHERE url = ?", (*values, url))
