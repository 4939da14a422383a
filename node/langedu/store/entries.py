"""Commitments and bodies, by position. Nothing here needs a key."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from langedu.ledger.entries import COMMITMENT_BYTES, Kind, recipient_of, unpack_label
from langedu.store.database import Database, json_array
from langedu.store.folders import Folder, Folders
from langedu.store.postings import Postings

_ENVELOPE, _PUBLIC = Kind.ENVELOPE, Kind.PUBLIC
AMONG = "IN (SELECT value FROM json_each(?))"
_BODIES = "SELECT position, bytes FROM entries JOIN bodies ON bodies.id = body"


class Envelope(NamedTuple):
    position: int
    generation: int
    recipient: bytes


class Arrival(Struct, gc=False):
    """A body that has just been stored."""

    position: int
    kind: int
    folder: Folder
    body: bytes


class Entries:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db = db
        self._folders = folders
        self._filed = Postings(db, "filed", "folder", "position")

    def add(self, entries: Iterable[tuple[int, bytes, bytes]]) -> list[Arrival]:
        """Store each (position, commitment, entry). A detached entry's body is then owed."""
        body_id = self.next_body_id() - 1
        rows: list[object] = []
        bodies: list[object] = []
        filed: list[int] = []
        envelopes: list[object] = []
        owed, arrivals = [], []
        ensure_folder = self._folders.ensure
        for position, commitment, entry in entries:
            if len(entry) == COMMITMENT_BYTES:
                rows += (position, commitment, None, None)
                owed.append(position)
                continue
            _, kind, name, generation = unpack_label(entry)
            folder = ensure_folder(name)
            body_id += 1
            rows += (position, commitment, folder.id, body_id)
            bodies += (body_id, entry)
            filed += (folder.id, position)
            if kind == _ENVELOPE:
                envelopes += (position, folder.id, generation, recipient_of(entry))
            if folder.readable or kind == _PUBLIC:
                arrivals.append(Arrival(position, kind, folder, entry))
        self._db.insert("bodies", 2, bodies)
        self._db.insert("entries", 4, rows)
        self._db.insert("envelopes", 4, envelopes)
        self._db.insert("owed", 1, owed)
        self._filed.add(filed)
        return arrivals

    def next_body_id(self) -> int:
        """Bodies are numbered in the order that they are added."""
        return int(self._db.value("SELECT max(id) FROM bodies") or 0) + 1

    def body_id(self, position: int) -> int:
        return int(self._db.value("SELECT body FROM entries WHERE position = ?", position))

    def detach(self, positions: Collection[int]) -> None:
        """Destroy the bodies and keep the commitments."""
        among = (json_array(positions),)
        sql = f"SELECT folder, position FROM entries WHERE position {AMONG} AND folder"
        self._filed.remove(self._db.rows(sql, *among))
        for statement in (
            "UPDATE bodies SET bytes = zeroblob(length(bytes)) "
            f"WHERE id IN (SELECT body FROM entries WHERE position {AMONG})",
            f"UPDATE entries SET folder = NULL, body = NULL WHERE position {AMONG}",
            f"DELETE FROM envelopes WHERE position {AMONG}",
            f"DELETE FROM owed WHERE position {AMONG}",
        ):
            self._db.execute(statement, among)
        self._db.clear_caches()

    def remove(self, positions: Collection[int]) -> None:
        self.detach(positions)
        self._db.execute(f"DELETE FROM entries WHERE position {AMONG}", (json_array(positions),))

    def body(self, position: int) -> bytes:
        body: bytes = self._db.row(f"{_BODIES} WHERE position = ?", position)[1]
        return body

    def bodies(self, positions: Iterable[int]) -> dict[int, bytes]:
        sql = f"{_BODIES} WHERE position {AMONG} ORDER BY position"
        return dict(self._db.rows(sql, json_array(positions)))

    def as_sent(self, positions: range) -> list[bytes]:
        """Each entry's body, or its commitment where there is none."""
        return self._db.column(
            "SELECT coalesce(bytes, commitment) FROM entries LEFT JOIN bodies ON bodies.id = body "
            "WHERE position >= ? AND position < ? ORDER BY position",
            positions.start,
            positions.stop,
        )

    def commitments(self, positions: range) -> dict[int, bytes]:
        sql = "SELECT position, commitment FROM entries WHERE position >= ? AND position < ?"
        return dict(self._db.rows(f"{sql} ORDER BY position", positions.start, positions.stop))

    def last_position(self, positions: range) -> int | None:
        sql = "SELECT max(position) FROM entries WHERE position >= ? AND position < ?"
        position: int | None = self._db.value(sql, positions.start, positions.stop)
        return position

    def in_folder(self, folder: Folder) -> list[int]:
        sql = "SELECT position FROM filed WHERE folder = ? ORDER BY position"
        return self._db.column(sql, folder.id)

    def envelopes(self, folder: Folder) -> list[Envelope]:
        sql = "SELECT position, generation, recipient FROM envelopes WHERE folder = ?"
        return [Envelope(*row) for row in self._db.rows(f"{sql} ORDER BY position", folder.id)]

    def owed(self, limit: int, after: int = 0) -> Sequence[int]:
        sql = "SELECT position FROM owed WHERE position > ? ORDER BY position LIMIT ?"
        return self._db.column(sql, after, limit)

    def owed_among(self, positions: Iterable[int]) -> dict[int, bytes | None]:
        """Those that are owed, each with its commitment. A light node may not have that either."""
        sql = "SELECT position, commitment FROM owed LEFT JOIN entries USING (position)"
        return dict(self._db.rows(f"{sql} WHERE position {AMONG}", json_array(positions)))

    def owe(self, positions: Iterable[int]) -> None:
        """Note those that this node has never held as to be fetched."""
        self._db.execute(
            "INSERT OR IGNORE INTO owed SELECT value FROM json_each(?) "
            "WHERE NOT EXISTS (SELECT 1 FROM entries WHERE position = value)",
            (json_array(positions),),
        )
