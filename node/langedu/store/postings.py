"""Indexes with random keys that are cheap to write.

One write to an ordinary index of random keys dirties a page for each row. Here new rows go into
a small table, which is merged into the large one in key order when it has filled.
"""

from collections.abc import Sequence

from langedu.store.database import Database

FRESH_RECORDS = 16_000


class Levels:
    """The tables `fresh_NAME` and `settled_NAME`. Read them through the view `NAME`."""

    def __init__(
        self, db: Database, name: str, columns: int, on_conflict: str = "", rows_per_record: int = 1
    ) -> None:
        self._db = db
        self.tables = (f"fresh_{name}", f"settled_{name}")
        self._columns = columns
        self._on_conflict = on_conflict
        self._most_fresh = FRESH_RECORDS * rows_per_record
        self._fresh_count: int | None = None

    def add(self, flat_rows: Sequence[int]) -> None:
        if not flat_rows:
            return
        db, (fresh, settled) = self._db, self.tables
        if self._fresh_count is None:
            self._fresh_count = db.value(f"SELECT count(*) FROM {fresh}")
        db.insert(fresh, self._columns, flat_rows, self._on_conflict)
        self._fresh_count += len(flat_rows) // self._columns
        if self._fresh_count >= self._most_fresh:
            merge = f"INSERT OR FAIL INTO {settled} SELECT * FROM {fresh} WHERE true"
            db.execute(f"{merge} {self._on_conflict}")
            db.execute(f"DELETE FROM {fresh}")
            self._fresh_count = 0


class Postings(Levels):
    """Pairs of a key and a value, added as key, value, key, value..."""

    def __init__(self, db: Database, name: str, key: str, value: str) -> None:
        super().__init__(db, name, columns=2)
        self._is_pair = f"{key} = ? AND {value} = ?"

    def remove(self, pairs: Sequence[tuple[int, int]]) -> None:
        for table in self.tables:
            self._db.execute_many(f"DELETE FROM {table} WHERE {self._is_pair}", pairs)
