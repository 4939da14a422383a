"""Recognise a file of records by its content, and hand it to the reader of its kind."""

from collections.abc import Iterator
from pathlib import Path

from langedu.errors import InvalidError
from langedu.records.importing import anki, canvas, moodle, plain, xapi
from langedu.records.importing.documents import is_json
from langedu.records.importing.files import TextFile, read_head, reading, zip_members
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome
from langedu.records.importing.tables import parquet_table, text_table, workbook_table

_LAYOUTS = (xapi.LAYOUT, moodle.LAYOUT, canvas.LAYOUT, anki.LAYOUT, plain.LAYOUT)
_READERS = {
    xapi.LAYOUT.name: xapi.read_table,
    moodle.LAYOUT.name: moodle.read,
    canvas.LAYOUT.name: canvas.read,
    anki.LAYOUT.name: anki.read,
    plain.LAYOUT.name: plain.read,
}
_FIELDS = sorted({field for each in _LAYOUTS for field in (*each.required, *each.optional)})


def read_records(path: Path, options: ImportOptions) -> Iterator[Outcome]:
    """Stream a file's records. A problem with the file as a whole raises before the first row."""
    if unknown := sorted(options.columns.keys() - _FIELDS):
        raise InvalidError(f"--column {unknown[0]}= is unknown: use one of {', '.join(_FIELDS)}")
    with reading(path):
        members = zip_members(path)
        collection = next((name for name in anki.PACKAGED if name in members), None)
        if collection or read_head(path).startswith(b"SQLite format 3\0"):
            yield from anki.read_collection(path, collection, options)
            return
        if members:
            table = workbook_table(path, _LAYOUTS, options.columns, options.sheet)
        elif read_head(path).startswith(b"PAR1\x15"):
            table = parquet_table(path, _LAYOUTS, options.columns)
        else:
            text = TextFile(path, options.encoding)
            if not options.encoding and not text.encoding.lower().startswith("utf"):
                yield Notice(f"The text looks like {text.encoding}; if not, give --encoding.")
            if is_json(text):
                yield from xapi.read(text, options)
                return
            table = text_table(text, _LAYOUTS, options.columns)
        yield Notice(f"Read as {table.layout.name}.")
        yield from _READERS[table.layout.name](table, options)
