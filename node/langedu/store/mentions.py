"""Which of this node's own records each xAPI filter finds.

A row is a term, an aligned run of 32 sequences, and a bit for each that mentions the term. The
records of one batch share most terms, so they share most rows.
"""

from collections.abc import Iterable, Sequence

from langedu.store.database import Database
from langedu.store.postings import Levels

_RUN = 32
_MARK = "ON CONFLICT DO UPDATE SET bits = bits | excluded.bits"
_BITS_IN = "coalesce((SELECT bits FROM {} WHERE term = ? AND start = m.start), 0)"


class Mentions:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._levels = Levels(db, "mentions", columns=3, on_conflict=_MARK, rows_per_record=2)

    def add(self, terms_by_sequence: Iterable[tuple[int, Iterable[int]]]) -> None:
        runs: dict[int, dict[int, int]] = {}
        for sequence, terms in terms_by_sequence:
            run, bit = runs.setdefault(sequence & -_RUN, {}), 1 << sequence % _RUN
            for term in terms:
                run[term] = run.get(term, 0) | bit
        rows: list[int] = []
        for start, run in runs.items():
            for term, bits in run.items():
                rows += (term, start, bits)
        self._levels.add(rows)

    def remove(self, terms_by_sequence: Iterable[tuple[int, Iterable[int]]]) -> None:
        rows = [
            (term, sequence & -_RUN, 1 << sequence % _RUN)
            for sequence, terms in terms_by_sequence
            for term in terms
        ]
        in_run = "WHERE term = ?1 AND start = ?2"
        for table in self._levels.tables:
            self._db.execute_many(f"UPDATE {table} SET bits = bits & ~?3 {in_run}", rows)
            self._db.execute_many(
                f"DELETE FROM {table} {in_run} AND NOT bits", [row[:2] for row in rows]
            )

    def has(self, term: int, sequence: int) -> bool:
        sql = "SELECT 1 FROM mentions WHERE term = ? AND start = ? AND bits >> ? & 1"
        return bool(self._db.row(sql, term, sequence & -_RUN, sequence % _RUN))

    def count(self) -> int:
        """A bit that is set at both levels counts once."""
        both = (
            "SELECT f.bits & s.bits FROM fresh_mentions AS f "
            "JOIN settled_mentions AS s USING (term, start)"
        )
        every, twice = (
            sum(bits.bit_count() for (bits,) in self._db.execute(sql))
            for sql in ("SELECT bits FROM mentions", both)
        )
        return every - twice

    def search(
        self,
        conditions: Sequence[tuple[int, int]],
        after: int,
        through: int,
        *,
        ascending: bool,
        limit: int,
    ) -> list[int]:
        """The sequences that mention either term of every condition. The first condition leads."""
        (leading, *others), tables = conditions, self._levels.tables
        either = " | ".join(_BITS_IN.format(table) for table in tables for _ in range(2))
        probes = [term for pair in others for _ in tables for term in pair]
        found: list[int] = []
        for table in reversed(tables) if ascending else tables:
            sql = (
                f"SELECT start, bits {f'& ({either}) ' * len(others)} AS hits FROM {table} AS m "
                "WHERE term = ? AND start > ? AND start <= ? AND hits "
                f"ORDER BY start {'ASC' if ascending else 'DESC'}"
            )
            for term in set(leading):
                runs = self._db.execute(sql, (*probes, term, after - _RUN, through))
                more = _first_within(runs, range(after + 1, through + 1), limit)
                runs.close()
                found = sorted({*found, *more}, reverse=not ascending)[:limit]
                if len(found) == limit:
                    # Only what would come before the last one is still of use.
                    after, through = (after, found[-1]) if ascending else (found[-1], through)
        return found


def _first_within(runs: Iterable[tuple[int, int]], bounds: range, limit: int) -> list[int]:
    """The sequences of as many whole runs as it takes to reach the limit."""
    sequences = []
    for start, bits in runs:
        while bits:
            offset = bits.bit_length() - 1
            bits ^= 1 << offset
            if start + offset in bounds:
                sequences.append(start + offset)
        if len(sequences) >= limit:
            break
    return sequences
