"""Anki's reviews, from a collection, a package, or a review log in CSV."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import apsw

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.importing.dates import DateColumn
from langedu.records.importing.events import Recorder, read_rows
from langedu.records.importing.files import Bounded, open_bytes
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome, Rejected, Skipped
from langedu.records.importing.scores import number
from langedu.records.importing.tables import Layout, Table
from langedu.records.statements import Result, Score

LAYOUT = Layout(
    "an Anki review log",
    required={"resource": "card_id", "rating": "review_rating", "timestamp": "review_time"},
    optional={"duration": "review_duration"},
)
# Newest first: beside a newer one, the older is a stub that asks the user to upgrade.
PACKAGED = ("collection.anki21b", "collection.anki21", "collection.anki2")

_REVIEWS = """
    SELECT CAST(revlog.id AS TEXT), CAST(cid AS TEXT), CAST(ease AS TEXT), CAST(time AS TEXT),
           substr(CAST(sfld AS TEXT), 1, 200)
    FROM revlog LEFT JOIN cards ON cards.id = cid LEFT JOIN notes ON notes.id = cards.nid
    ORDER BY revlog.id
"""
_TABLES = """
    SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name IN ('revlog', 'cards', 'notes')
"""
_AGAIN = 1
_THOUSANDS = re.compile(r"[.,](?=\d{3}\b)")


class _Reviews:
    def __init__(self, options: ImportOptions, dates: DateColumn) -> None:
        self._learner = options.sole_learner("an Anki file")
        self.recorder = Recorder(options.namespace)
        self._dates = dates

    def convert(self, line: int, row: dict[str, str]) -> Outcome:
        rating = number(row["rating"])
        if rating == 0:
            return Skipped(line, "rescheduled by hand, not reviewed")
        if rating is None or rating not in (1, 2, 3, 4):
            raise FieldError("rating", f"{row['rating'][:40]!r} is not 1, 2, 3 or 4")
        recalled = rating != _AGAIN
        result = Result(Score(float(recalled)), recalled, response=f"{rating:g}")
        milliseconds = number(_THOUSANDS.sub("", row.get("duration", "")))
        if milliseconds and milliseconds > 0:
            result.duration = f"PT{milliseconds / 1000:.3f}S"
        moment = self._dates.microseconds(row["timestamp"])
        return self.recorder.row(
            line, self._learner, "reviewed", row["resource"], moment, result, row.get("title", "")
        )


def read(table: Table, options: ImportOptions) -> Iterator[Outcome]:
    dates = DateColumn(table.column("timestamp"), options)
    reviews = _Reviews(options, dates)
    yield from dates.notices
    yield from read_rows(table, reviews.convert)
    yield from reviews.recorder.notices


def read_collection(path: Path, member: str | None, options: ImportOptions) -> Iterator[Outcome]:
    """Read a copy of the database, which is the file or a member of it. Lines count reviews."""
    reviews = _Reviews(options, DateColumn((), options))
    log = path.with_name(f"{path.name}-wal")
    if log.exists() and log.stat().st_size:
        raise InvalidError("is open in Anki, and may lack the latest reviews: close Anki first")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "collection")
        _unpack(path, member, copy)
        try:
            with closing(apsw.Connection(str(copy))) as database:
                if database.execute(_TABLES).get != 3:
                    raise InvalidError("is a database, but not an Anki collection")
                for _ in database.execute(_REVIEWS):  # so that damage shows before any row
                    pass
                yield Notice("Read as an Anki collection.")
                fields = ("timestamp", "resource", "rating", "duration", "title")
                for line, values in enumerate(database.execute(_REVIEWS), 1):
                    row = {field: value or "" for field, value in zip(fields, values, strict=True)}
                    try:
                        yield reviews.convert(line, row)
                    except FieldError as error:
                        yield Rejected(line, error.field, error.reason, ",".join(row.values()))
        except apsw.Error as error:
            raise InvalidError(f"is damaged ({error}): run Check Database in Anki") from None


def _unpack(path: Path, member: str | None, copy: Path) -> None:
    import zstandard

    with copy.open("wb") as target:
        if member is None:
            with open_bytes(path) as source:
                shutil.copyfileobj(source, target)
            return
        try:
            with zipfile.ZipFile(path) as package, package.open(member) as packed:
                stream = packed
                if member == PACKAGED[0]:
                    stream = zstandard.ZstdDecompressor().stream_reader(packed)
                shutil.copyfileobj(Bounded(stream, path), target)
        except (zstandard.ZstdError, RuntimeError) as error:
            raise InvalidError(f"cannot be unpacked ({error}): export it again") from None
