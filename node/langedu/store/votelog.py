"""The vote log: what a validator must remember so that it never signs twice.

It keeps opaque entries for one height, and knows when it can no longer vouch for them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import apsw

from langedu.errors import UnavailableError
from langedu.ledger.encoding import ZERO_HASH, encode, sha256

FORMAT_VERSION = 1
MAX_EVIDENCE = 100
MAX_EVIDENCE_BYTES = 64 * 2**20
_SCHEMA = f"""
CREATE TABLE head (writes INTEGER, height INTEGER, lost TEXT, checksum BLOB) STRICT;
CREATE TABLE entries (id INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
CREATE TABLE evidence (id INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
PRAGMA user_version = {FORMAT_VERSION};
"""
_COUNT_BYTES = 8


class _DamagedError(Exception):
    pass


class VoteLog:
    """Use `create` for a key that has never voted, and `open` ever after."""

    def __init__(self, path: Path) -> None:
        self.lost: str | None = None
        """Why the earlier entries are gone ("missing", "torn" or "corrupt"), until an append."""
        self._writes = self._height = 0
        self._digest = ZERO_HASH
        path.touch(0o600)
        self._db = apsw.Connection(str(path))
        # SQLite takes a damaged write-ahead log for an unfinished write, and silently drops
        # commits. This file counts them. It needs no fsync: it may lag, but is never ahead.
        self._count = os.open(_beside(path, "-count"), os.O_RDWR | os.O_CREAT, 0o600)

    @classmethod
    def create(cls, path: Path) -> Self:
        path.touch(0o600, exist_ok=False)
        return cls._start(path, lost=None)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open the log. A damaged one is set aside, and `lost` says what was wrong with it."""
        if not path.exists():
            return cls._start(path, lost="missing")
        log = cls(path)
        try:
            log._load()
        except _DamagedError as error:
            reason = str(error)
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError):
            reason = "corrupt"
        except BaseException:
            log.close()
            raise
        else:
            return log
        log.close()
        path.replace(_beside(path, ".damaged"))
        return cls._start(path, lost=reason)

    @property
    def intact(self) -> bool:
        return self.lost is None

    def entries(self) -> list[bytes] | None:
        """The entries of the latest height, in order, or None if the log was lost."""
        return self._column("entries") if self.intact else None

    def append(self, height: int, entries: list[bytes]) -> None:
        """Add entries with one fsync, dropping lower heights. A lost log is intact again."""
        if height < self._height:
            raise ValueError(f"height {height} was logged after height {self._height}")
        digest = _chain(self._digest if height == self._height else ZERO_HASH, entries)
        head = (self._writes + 1, height, None)
        with self._writing():
            if height > self._height:
                self._db.execute("DELETE FROM entries")
            self._db.executemany("INSERT INTO entries (data) VALUES (?)", [(e,) for e in entries])
            self._write_head(head, digest)
        (self._writes, self._height, self.lost), self._digest = head, digest
        os.pwrite(self._count, self._writes.to_bytes(_COUNT_BYTES), 0)

    def keep_evidence(self, evidence: bytes) -> None:
        """Keep proof of a double signature. Once full, the log keeps the earliest proofs."""
        with self._writing():
            self._db.execute(
                """INSERT INTO evidence (data) SELECT ?1
                WHERE (SELECT count(*) < ?2 AND total(length(data)) + length(?1) <= ?3
                       FROM evidence)
                AND NOT EXISTS (SELECT 1 FROM evidence WHERE data = ?1)""",
                (evidence, MAX_EVIDENCE, MAX_EVIDENCE_BYTES),
            )

    def evidence(self) -> list[bytes]:
        return self._column("evidence")

    def evidence_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM evidence").get)

    def close(self) -> None:
        self._db.close()
        os.close(self._count)

    @classmethod
    def _start(cls, path: Path, lost: str | None) -> Self:
        for suffix in ("-wal", "-shm", "-count"):
            _beside(path, suffix).unlink(missing_ok=True)
        log = cls(path)
        log.lost = lost
        log._configure()
        with log._writing():
            log._db.execute(_SCHEMA)
            log._write_head((0, 0, lost), ZERO_HASH)
        os.pwrite(log._count, bytes(_COUNT_BYTES), 0)
        return log

    def _configure(self) -> None:
        self._db.pragma("journal_mode", "wal")
        self._db.pragma("synchronous", "full")
        self._db.pragma("fullfsync", True)

    def _load(self) -> None:
        self._configure()
        version = self._db.pragma("user_version")
        if version == 0:
            raise _DamagedError("torn")
        is_sound = self._db.pragma("quick_check") == "ok" and not self._db.readonly("main")
        if version != FORMAT_VERSION or not is_sound:
            raise _DamagedError("corrupt")
        self._digest = _chain(ZERO_HASH, self._column("entries"))
        match self._db.execute("SELECT writes, height, lost, checksum FROM head").fetchall():
            case [(int(writes), int(height), str() | None as lost, checksum)] if (
                checksum == _checksum((writes, height, lost), self._digest)
            ):
                self._writes, self._height, self.lost = writes, height, lost
            case _:
                raise _DamagedError("corrupt")
        if int.from_bytes(os.pread(self._count, _COUNT_BYTES, 0)) > self._writes:
            raise _DamagedError("torn")

    def _column(self, table: str) -> list[bytes]:
        return [data for (data,) in self._db.execute(f"SELECT data FROM {table} ORDER BY id")]

    def _write_head(self, head: tuple[int, int, str | None], digest: bytes) -> None:
        self._db.execute(
            "REPLACE INTO head (rowid, writes, height, lost, checksum) VALUES (1, ?, ?, ?, ?)",
            (*head, _checksum(head, digest)),
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._db.execute("BEGIN")
            yield
            self._db.execute("COMMIT")
        except (apsw.FullError, apsw.IOError) as error:
            raise UnavailableError(
                f"the vote log cannot be written ({error}): check the disk and its free space"
            ) from error
        finally:
            # On a full disk SQLite may have rolled back already, and `with self._db` would fail.
            if self._db.in_transaction:
                self._db.execute("ROLLBACK")


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _chain(digest: bytes, entries: list[bytes]) -> bytes:
    for entry in entries:
        digest = sha256(digest + entry)
    return digest


def _checksum(head: tuple[int, int, str | None], digest: bytes) -> bytes:
    return sha256(encode((*head, digest)))
