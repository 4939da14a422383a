"""An index from random keys to numbers, that is cheap to write.

One write to an ordinary index of random keys dirties a page for each row. Here new pairs go into
a small table, which is merged into the large one in key order when it has filled.
"""

from collections.abc import Sequence

from langedu.store.database import Database

FRESH_PAIRS = 100_000


class Postings:
    """The tables `fresh_NAME` and `settled_NAME`. Read them through the view `NAME`."""

    def __init__(self, db: Database, name: str, key: str, value: str) -> None:
        self._db = db
        self._fresh, self._settled = f"fresh_{name}", f"settled_{name}"
        self._is_pair = f"{key} = ? AND {value} = ?"
        self._fresh_count: int | None = None

    def add(self, flat_pairs: Sequence[int]) -> None:
        """Add pairs that are not there yet, given as key, value, key, value..."""
        if not flat_pairs:
            return
        db = self._db
        if self._fresh_count is None:
            self._fresh_count = db.value(f"SELECT count(*) FROM {self._fresh}")
        db.insert(self._fresh, 2, flat_pairs)
        self._fresh_count += len(flat_pairs) // 2
        if self._fresh_count >= FRESH_PAIRS:
            db.execute(f"INSERT OR IGNORE INTO {self._settled} SELECT * FROM {self._fresh}")
            db.execute(f"DELETE FROM {self._fresh}")
            self._fresh_count = 0

    def remove(self, pairs: Sequence[tuple[int, int]]) -> None:
        for table in (self._fresh, self._settled):
            self._db.execute_many(f"DELETE FROM {table} WHERE {self._is_pair}", pairs)
