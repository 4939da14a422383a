"""Sealed bytes that can be destroyed without a trace, and whose room is then used again."""

from nacl.secret import SecretBox

from langedu.store.database import Database, json_array

CELL_BYTES = 496
"""Eight fill a page of the database."""
_LENGTH_BYTES = 4


class Vault:
    """A handle is a JSON array of the cells' ids. Writes run inside the caller's transaction."""

    def __init__(self, db: Database, key: bytes) -> None:
        self._db = db
        self._box = SecretBox(key)

    def put(self, data: bytes) -> str:
        sealed = self._box.encrypt(data)
        framed = len(sealed).to_bytes(_LENGTH_BYTES) + sealed
        pieces = [
            framed[start : start + CELL_BYTES].ljust(CELL_BYTES, b"\0")
            for start in range(0, len(framed), CELL_BYTES)
        ]
        db = self._db
        reused = db.column("SELECT id FROM free_cells ORDER BY id LIMIT ?", len(pieces))
        if reused:
            db.execute("DELETE FROM free_cells WHERE id <= ?", (reused[-1],))
        first_new = (db.value("SELECT max(id) FROM cells") or 0) + 1
        ids = [*reused, *range(first_new, first_new + len(pieces) - len(reused))]
        rows = list(zip(ids, pieces, strict=True))
        db.execute_many("UPDATE cells SET bytes = ?2 WHERE id = ?1", rows[: len(reused)])
        db.execute_many("INSERT INTO cells VALUES (?, ?)", rows[len(reused) :])
        return json_array(ids)

    def get(self, handle: str) -> bytes:
        sql = "SELECT bytes FROM json_each(?) CROSS JOIN cells ON cells.id = value"
        framed = b"".join(self._db.column(sql, handle))
        end = _LENGTH_BYTES + int.from_bytes(framed[:_LENGTH_BYTES])
        return self._box.decrypt(framed[_LENGTH_BYTES:end])

    def destroy(self, handle: str) -> None:
        cells = "SELECT value FROM json_each(?)"
        self._db.execute(
            f"UPDATE cells SET bytes = zeroblob({CELL_BYTES}) WHERE id IN ({cells})", (handle,)
        )
        self._db.execute(f"INSERT INTO free_cells {cells}", (handle,))
