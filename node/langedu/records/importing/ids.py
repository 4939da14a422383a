"""Ids that depend only on what a row says, so that importing it again adds nothing."""

import hashlib
from collections.abc import Iterable
from typing import Any

import apsw
import msgspec

from langedu.records.parsing import load_statement
from langedu.records.storing import comparable

# Changing this, or what goes into a digest, would make every file import a second time.
_NAMESPACE = bytes.fromhex("6c616e676564552f696d706f72742f31")
_canonical = msgspec.json.Encoder(order="deterministic").encode


def digest_of(content: Any) -> bytes:
    return hashlib.sha256(_canonical(content)).digest()[:16]


def _name_based_uuid(name: bytes) -> str:
    """A version 5 UUID, three times as fast as uuid.uuid5 makes it."""
    x = hashlib.sha1(_NAMESPACE + name, usedforsecurity=False).hexdigest()
    return f"{x[:8]}-{x[8:12]}-5{x[13:16]}-{'89ab'[int(x[16], 16) & 3]}{x[17:20]}-{x[20:32]}"


def with_new_id(statement: bytes) -> bytes:
    """A row's statement under the id that `--new-ids` gives it when the node holds its own."""
    loaded = load_statement(statement)
    loaded.id = _name_based_uuid(digest_of([loaded.id or "", comparable(loaded)]))
    return msgspec.json.encode(loaded)


class Seen:
    """The digests met so far in one file, in a nameless temporary database: memory stays flat."""

    def __init__(self) -> None:
        self._any_repeated = False
        self._cursor = apsw.Connection("").cursor()
        self._cursor.execute(
            """
            PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000;
            CREATE TABLE counts (digest BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID;
            CREATE TABLE ids (id TEXT PRIMARY KEY, digest BLOB, line INTEGER) WITHOUT ROWID;
            CREATE TABLE given (id TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
            BEGIN
            """
        ).fetchall()

    def derive_id(self, digest: bytes) -> str:
        """The id of the next occurrence of this content."""
        cursor, occurrence = self._cursor, 1
        cursor.execute("INSERT OR IGNORE INTO counts VALUES (?, 1)", (digest,))
        if not cursor.connection.changes():
            occurrence = cursor.execute(
                "UPDATE counts SET count = count + 1 WHERE digest = ? RETURNING count", (digest,)
            ).get
        return _name_based_uuid(b"%b%d" % (digest, occurrence))

    def note_ids(self, ids: Iterable[str]) -> None:
        self._cursor.executemany(
            "INSERT INTO given VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            ((each.lower(),) for each in ids),
        )
        self._any_repeated = bool(
            self._cursor.execute("SELECT 1 FROM given WHERE count > 1 LIMIT 1").get
        )

    def is_repeated(self, statement_id: str) -> bool:
        """Among the ids noted."""
        sql = "SELECT count > 1 FROM given WHERE id = ?"
        return self._any_repeated and bool(self._cursor.execute(sql, (statement_id.lower(),)).get)

    def claim(self, statement_id: str, digest: bytes, line: int) -> tuple[bytes, int] | None:
        """Note a statement's id. If it is taken, return the digest and line of its holder."""
        key = statement_id.lower()
        holder: tuple[bytes, int] | None = self._cursor.execute(
            "SELECT digest, line FROM ids WHERE id = ?", (key,)
        ).get
        if holder is None:
            self._cursor.execute("INSERT INTO ids VALUES (?, ?, ?)", (key, digest, line))
        return holder
