"""Sending a file's records or catalogue to a node, a chunk at a time."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import msgspec

from langedu.errors import BusyError, TooLargeError
from langedu.records.catalogue import Item
from langedu.records.importing import Notice, Outcome, Rejected, Row, Skipped, with_new_id
from langedu.sdk.client import Client
from langedu.sdk.models import Imported, Refusal

CHUNK_ROWS = 2_000
CHUNK_BYTES = 4 * 2**20
PATIENCE_SECONDS = 300

T = TypeVar("T")
R = TypeVar("R")


class Tally(msgspec.Struct):
    stored: int = 0
    skipped: int = 0
    """Rows that hold no record, that the node has already, or that were erased."""
    rejected: int = 0
    erased: int = 0
    """Those of the skipped that were erased."""


class Upload:
    """`tell` hears of every notice and rejected row. A dry run counts what it would store."""

    def __init__(
        self,
        client: Client,
        tell: Callable[[Notice | Rejected], None] = lambda _: None,
        progress: Callable[[Tally], None] = lambda _: None,
        *,
        dry_run: bool = False,
    ) -> None:
        self.tally = Tally()
        self.skipped_for = Counter[str]()
        """Why rows held no record."""
        self._client = client
        self._tell = tell
        self._progress = progress
        self.dry_run = dry_run

    def records(self, outcomes: Iterable[Outcome], *, new_ids: bool = False) -> None:
        """Send what `read_records` yields. The node stores one chunk while the next is read."""
        with ThreadPoolExecutor(1) as sender:
            in_flight: Future[tuple[Tally, list[Rejected]]] | None = None
            for chunk in _chunks(self._sift(outcomes), _size):
                if in_flight:
                    self._count(*in_flight.result())
                in_flight = sender.submit(self._send, chunk, new_ids)
            if in_flight:
                self._count(*in_flight.result())

    def catalogue(self, outcomes: Iterable[Item | Rejected | Notice]) -> None:
        """Publish what `read_catalogue` yields."""
        for chunk in _chunks(self._sift(outcomes), lambda item: len(msgspec.json.encode(item))):
            stored = len(chunk) if self.dry_run else _patiently(self._client.publish, chunk).stored
            self._count(Tally(stored, skipped=len(chunk) - stored), [])

    def _sift(self, outcomes: Iterable[T | Rejected | Skipped | Notice]) -> Iterator[T]:
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                self.tally.skipped += 1
                self.skipped_for[outcome.reason] += 1
            elif isinstance(outcome, Rejected | Notice):
                self.tally.rejected += isinstance(outcome, Rejected)
                self._tell(outcome)
            else:
                yield outcome

    def _send(self, rows: Sequence[Row], new_ids: bool) -> tuple[Tally, list[Rejected]]:
        tally, rejected = Tally(), []
        while rows:
            answer = self._offer(rows)
            tally.stored += answer.stored
            tally.skipped += answer.repeated + answer.erased
            tally.erased += answer.erased
            again = []
            for refusal in answer.refused:
                line, statement = rows[refusal.index].line, rows[refusal.index].statement
                if refusal.conflict and new_ids:
                    again.append(Row(line, with_new_id(statement), rows[refusal.index].contents))
                else:
                    hint = "; --new-ids keeps both" if refusal.conflict else ""
                    field, _, reason = refusal.reason.partition(": ")
                    if " " in field:
                        field, reason = "", refusal.reason
                    rejected.append(Rejected(line, field, reason + hint, statement.decode()))
            rows, new_ids = again, False
        return tally, rejected

    def _offer(self, rows: Sequence[Row]) -> Imported:
        """A statement may be just within a limit that the request around it is past."""
        contents = {sha2: data for row in rows for sha2, data in (row.contents or {}).items()}
        send = partial(self._client.import_statements, dry_run=self.dry_run, contents=contents)
        try:
            return _patiently(send, [msgspec.Raw(row.statement) for row in rows])
        except TooLargeError as error:
            if len(rows) == 1:
                return Imported(0, 0, 0, [Refusal(0, str(error))])
        half = len(rows) // 2
        a, b = self._offer(rows[:half]), self._offer(rows[half:])
        refused = a.refused + [Refusal(half + r.index, r.reason, r.conflict) for r in b.refused]
        return Imported(a.stored + b.stored, a.repeated + b.repeated, a.erased + b.erased, refused)

    def _count(self, sent: Tally, rejected: Sequence[Rejected]) -> None:
        self.tally.stored += sent.stored
        self.tally.skipped += sent.skipped
        self.tally.erased += sent.erased
        self.tally.rejected += len(rejected)
        for row in rejected:
            self._tell(row)
        self._progress(self.tally)


def _size(row: Row) -> int:
    return len(row.statement) + (sum(map(len, row.contents.values())) if row.contents else 0)


def _chunks(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if len(chunk) == CHUNK_ROWS or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _patiently(send: Callable[[T], R], chunk: T) -> R:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return send(chunk)
        except BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
