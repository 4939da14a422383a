"""Copies the write-ahead log into the database on a thread, while the node goes on writing."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import apsw

STEP_PAGES = 3_000
MOST_PAGES = 12_000


class Checkpoints:
    def __init__(self, connection: apsw.Connection) -> None:
        self._path = connection.filename
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None
        self._pages_at_start = 0
        connection.set_wal_hook(self._after_commit)

    def wait(self) -> None:
        if self._running:
            self._running.result()

    def _after_commit(self, connection: apsw.Connection, _: str, pages: int) -> int:
        self._pages_at_start = min(self._pages_at_start, pages)
        if pages >= MOST_PAGES:
            # The log starts over only if a checkpoint ends with no write behind it.
            self.wait()
            _checkpoint(connection)
        elif pages - self._pages_at_start >= STEP_PAGES and (
            not self._running or self._running.done()
        ):
            self._pages_at_start = pages
            self._running = self._thread.submit(self._in_background)
        return apsw.SQLITE_OK

    def _in_background(self) -> None:
        flags = apsw.SQLITE_OPEN_READWRITE
        with suppress(apsw.Error), closing(apsw.Connection(self._path, flags)) as connection:
            connection.pragma("synchronous", "full")
            connection.pragma("fullfsync", True)
            _checkpoint(connection)


def _checkpoint(connection: apsw.Connection) -> None:
    """The commit stands whatever happens here, and the next one tries again."""
    with suppress(apsw.Error):
        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_PASSIVE)
