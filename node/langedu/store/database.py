"""One SQLite connection, set up so that a commit is durable and a deletion leaves nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import apsw

from langedu.errors import InvalidError, UnavailableError
from langedu.store.checkpoints import Checkpoints

SCHEMA_VERSION = 1
_CACHE_ITEMS = 50_000
_BUSY_TIMEOUT_MS = 5_000
_ROWS_AT_ONCE = 128

K = TypeVar("K")
V = TypeVar("V")


class Cache(dict[K, V]):
    """A bounded copy of rows that the database empties whenever it may have gone stale."""

    def keep(self, key: K, value: V) -> V:
        if len(self) >= _CACHE_ITEMS:
            self.clear()
        self[key] = value
        return value


class Database:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        if not read_only:
            path.touch(mode=0o600)
        flags = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
        try:
            self.connection = apsw.Connection(str(path), flags, statementcachesize=400)
            self.connection.set_busy_timeout(_BUSY_TIMEOUT_MS)
            self.execute = self.connection.execute
            self.execute_many = self.connection.executemany
            self._caches: list[Cache[Any, Any]] = []
            self.connection.pragma("temp_store", "memory")
            self._checkpoints = Checkpoints(self.connection)
            if not read_only:
                self._prepare_for_writing()
            version = self.connection.pragma("user_version")
        except apsw.Error as error:
            raise InvalidError(f"{path} cannot be opened as a database: {error}") from error
        if version != SCHEMA_VERSION:
            raise InvalidError(
                f"{path} has format {version}, and this version of LangEdu reads "
                f"format {SCHEMA_VERSION}: run the version that wrote it, or a later one"
            )

    def _prepare_for_writing(self) -> None:
        for name, value in (
            ("page_size", 8_192),
            ("journal_mode", "wal"),
            ("synchronous", "full"),
            ("fullfsync", True),
            ("secure_delete", "on"),
            ("cache_size", -48_000),
        ):
            self.connection.pragma(name, value)
        if self.connection.pragma("user_version") == 0:
            with self.transaction():
                for part in sorted(files(__package__).joinpath("schema").iterdir(), key=str):
                    self.execute(part.read_text())
                self.connection.pragma("user_version", SCHEMA_VERSION)

    def value(self, sql: str, *parameters: Any) -> Any:
        """The only column of the first row, or None."""
        row = self.row(sql, *parameters)
        return None if row is None else row[0]

    def row(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        return self.execute(sql, parameters).fetchall()

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [value for (value,) in self.execute(sql, parameters)]

    def insert(self, table: str, columns: int, values: Sequence[Any], suffix: str = "") -> None:
        """Insert rows that are laid end to end. Few large statements beat many small ones."""
        start = 0
        while start < len(values):
            # Powers of two, so that only a few statements are ever compiled.
            rows = 1 << min((len(values) - start) // columns, _ROWS_AT_ONCE).bit_length() - 1
            self.execute(
                _insertion(table, columns, rows, suffix), values[start : start + rows * columns]
            )
            start += rows * columns

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set_setting(self, name: str, value: int | bytes) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def cache(self) -> Cache[Any, Any]:
        self._caches.append(Cache())
        return self._caches[-1]

    def clear_caches(self) -> None:
        for cache in self._caches:
            cache.clear()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when the block ends. Also a reader's consistent view."""
        try:
            self.execute("BEGIN" if self.connection.readonly("main") else "BEGIN IMMEDIATE")
            yield
            self.execute("COMMIT")
        except BaseException as error:
            self.clear_caches()
            if self.connection.in_transaction:
                self.execute("ROLLBACK")
            if isinstance(error, apsw.FullError | apsw.IOError):
                raise UnavailableError(
                    f"the node cannot write to its disk ({error}); it resumes when there is room"
                ) from error
            raise

    def scrub(self) -> bool:
        """Empty the write-ahead log, which holds old pages. False while a reader prevents it."""
        self._checkpoints.wait()
        self.connection.set_busy_timeout(0)
        try:
            self.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except (apsw.BusyError, apsw.FullError, apsw.IOError):
            return False
        finally:
            self.connection.set_busy_timeout(_BUSY_TIMEOUT_MS)
        return True

    def close(self) -> None:
        self._checkpoints.wait()
        self.connection.close()


@lru_cache(maxsize=256)
def _insertion(table: str, columns: int, rows: int, suffix: str) -> str:
    # OR FAIL spares a statement journal. A failure rolls the whole transaction back anyway.
    row = f"({', '.join('?' * columns)})"
    return f"INSERT OR FAIL INTO {table} VALUES {', '.join([row] * rows)} {suffix}"


def json_array(numbers: Iterable[int]) -> str:
    """Integers as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return str(list(numbers))
