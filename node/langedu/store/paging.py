"""Records in the order of their positions, a bounded page at a time. Voided ones are among them."""

from collections.abc import Iterator, Sequence

from langedu.store.database import json_array
from langedu.store.queries import Found
from langedu.store.store import Store

_WITHIN = "FROM records WHERE position >= ? AND position < ?"
_OPENED_AT_ONCE = 50


def positions_in(store: Store, span: range, limit: int) -> list[int]:
    sql = f"SELECT position {_WITHIN} ORDER BY position LIMIT ?"
    return store.db.column(sql, span.start, span.stop, limit)


def last_position_in(store: Store, span: range) -> int | None:
    last: int | None = store.db.value(f"SELECT max(position) {_WITHIN}", span.start, span.stop)
    return last


def count_in(store: Store, span: range) -> int:
    count: int = store.db.value(f"SELECT count(*) {_WITHIN}", span.start, span.stop)
    return count


def open_at(store: Store, positions: Sequence[int]) -> Iterator[Found]:
    """In the order given, and a few at a time so that a caller who has enough bytes can stop."""
    sql = "SELECT sequence FROM json_each(?) CROSS JOIN records ON position = value"
    for some in in_slices(positions):
        yield from store.queries.open(store.db.column(sql, json_array(some)))


def in_slices(positions: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(positions), _OPENED_AT_ONCE):
        yield positions[start : start + _OPENED_AT_ONCE]
