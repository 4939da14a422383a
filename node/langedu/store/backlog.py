"""Erasure that did not fit in one block. It follows from the blocks alone, so all nodes agree."""

from collections.abc import Iterable

from langedu.store.database import Database
from langedu.store.folders import Folder

MAX_ERASED = 100_000
"""The most entries that one block sweeps out of folders. This is part of consensus."""


def follow(db: Database, changed: Iterable[Folder], erased_count: int) -> None:
    """A full block may have left something in the folders it changed. Any other left nothing."""
    if erased_count >= MAX_ERASED:
        db.execute_many("INSERT OR IGNORE INTO unswept VALUES (?)", [(f.name,) for f in changed])
    elif is_due(db):
        db.execute("DELETE FROM unswept", ())


def is_due(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM unswept LIMIT 1"))


def folders(db: Database) -> list[bytes]:
    return db.column("SELECT folder FROM unswept")


def first_records(db: Database, folder: Folder, outbox: range) -> list[int]:
    """As many of the folder's final entries, envelopes aside, as a block can erase."""
    return db.column(
        "SELECT position FROM filed WHERE folder = ? AND NOT (position >= ? AND position < ?) "
        "AND position NOT IN (SELECT position FROM envelopes) ORDER BY position LIMIT ?",
        folder.id,
        outbox.start,
        outbox.stop,
        MAX_ERASED,
    )
