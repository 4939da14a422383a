"""Tables in text files and workbooks: where the header is, and which column is which."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from langedu.errors import InvalidError, TooLargeError
from langedu.records.formats import FieldError
from langedu.records.importing.files import MAX_LINE, TextFile, size_limit
from langedu.records.importing.outcomes import Rejected
from langedu.records.importing.workbooks import as_text, merged_rows, sheet_names, sheet_rows
from langedu.records.parquet import load_pyarrow

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
_IP_HEADERS = ("ip", "ipaddress")
_SCALED = re.compile(r"(\D{1,40}?)(?:/|out of) *(\d{1,9}(?:[.,]\d\d?)?)\)?", re.IGNORECASE)

csv.field_size_limit(MAX_LINE)  # an export has a whole statement in one cell

Cells = list[str]
Grid = Callable[[], Iterator[tuple[int, Cells]]]
"""Numbered rows, from the top at each call."""


@dataclass(frozen=True)
class Layout:
    """A kind of table. Each field has the headers that it goes by, best first."""

    name: str
    required: Mapping[str, str]
    optional: Mapping[str, str]
    shared: tuple[str, ...] = ()
    """The fields whose column may be chosen for another field too."""

    def match(self, header: Cells, chosen: Mapping[str, str]) -> dict[str, int]:
        """The column of each field that the header has."""
        keys = [header_key(cell) for cell in header]
        stems = [header_key(split_scale(cell)[0]) for cell in header]
        columns: dict[str, int] = {}
        fields = {**self.required, **self.optional}
        for field in sorted(fields, key=lambda field: field not in chosen):
            among = stems if field == "score" and field not in chosen else keys
            taken = () if field in self.shared else columns.values()
            for name in [chosen[field]] if field in chosen else fields[field].split():
                key = header_key(name)
                if key and key in among and among.index(key) not in taken:
                    columns[field] = among.index(key)
                    break
        return columns

    def missing(self, columns: Mapping[str, int], chosen: Mapping[str, str]) -> list[str]:
        """A field chosen with an empty header is to be left out, and is not missed."""
        wanted = dict.fromkeys([*self.required, *(field for field in chosen if chosen[field])])
        return [field for field in wanted if field not in columns]


def is_total(cells: Cells) -> bool:
    return cells[0].lower().rstrip(":") in ("total", "totals", "grand total")


def split_scale(header: str) -> tuple[str, str]:
    """`Grade/10.00` as a name and a maximum. Most headers have only a name."""
    found = _SCALED.fullmatch(header)
    return (found[1], found[2]) if found else (header, "")


def header_key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", header).casefold().replace("%", "percent")
    return "".join(filter(str.isalnum, text))


@dataclass(frozen=True)
class Table:
    layout: Layout
    header: Cells
    header_line: int
    columns: dict[str, int]
    grid: Grid

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """The rows below the header, less empty ones and repeats of it, at least as wide as it."""
        width = len(self.header)
        for line, cells in self.grid():
            if line > self.header_line and any(cells) and cells != self.header:
                yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))

    def column(self, field: str) -> Iterator[tuple[int, str]]:
        """The cells of one field that are not empty, less totals."""
        if (index := self.columns.get(field)) is not None:
            for line, cells in self.rows():
                if cells[index] and not is_total(cells):
                    yield line, cells[index]

    def fields(self, cells: Cells) -> dict[str, str]:
        if any(cells[len(self.header) :]):
            raise FieldError("", "has more cells than the header: quote any that hold a separator")
        return {field: cells[index] for field, index in self.columns.items()}

    def unused(self) -> dict[int, str]:
        used = self.columns.values()
        return {i: name for i, name in enumerate(self.header) if name and i not in used}

    def rejected(self, line: int, error: FieldError, cells: Cells) -> Rejected:
        """With the row as CSV, less any IP address."""
        hidden = [i for i, name in enumerate(self.header) if header_key(name) in _IP_HEADERS]
        raw = io.StringIO()
        csv.writer(raw).writerow("" if i in hidden else cell for i, cell in enumerate(cells))
        return Rejected(line, error.field, error.reason, raw.getvalue().removesuffix("\r\n"))


def text_table(text: TextFile, layouts: Sequence[Layout], chosen: Mapping[str, str]) -> Table:
    """The separator is the one under which a known header appears."""
    tops = [_top(text.head, separator) for separator in SEPARATORS]
    tables = [
        table
        for separator, top in zip(SEPARATORS, tops, strict=True)
        for table in _candidates(top, partial(_text_rows, text, separator), layouts, chosen)
    ]
    if tables:
        return _best(tables)
    raise _no_header([cells for top in tops for _, cells in top], layouts[-1], chosen)


def workbook_table(
    path: Path, layouts: Sequence[Layout], chosen: Mapping[str, str], sheet: str | None = None
) -> Table:
    names = sheet_names(path)
    if sheet is not None and sheet not in names:
        raise InvalidError(f"has no sheet {sheet!r}: give --sheet with one of {names}")
    tables, seen = {}, []
    for name in names if sheet is None else [sheet]:
        grid = partial(sheet_rows, path, name)
        top = list(islice(grid(), HEADER_WITHIN))
        seen += [cells for _, cells in top]
        if found := list(_candidates(top, grid, layouts, chosen)):
            tables[name] = _best(found)
    if len(tables) > 1:
        raise InvalidError(f"several sheets fit: give --sheet with one of {list(tables)}")
    if not tables:
        raise _no_header(seen, layouts[-1], chosen)
    name, table = tables.popitem()
    return replace(table, grid=merged_rows(path, name, table.header_line))


def parquet_table(path: Path, layouts: Sequence[Layout], chosen: Mapping[str, str]) -> Table:
    grid = partial(_parquet_rows, path)
    top = list(islice(grid(), 1))
    if found := list(_candidates(top, grid, layouts, chosen)):
        return _best(found)
    raise _no_header([top[0][1]], layouts[-1], chosen)


def _candidates(
    top: list[tuple[int, Cells]], grid: Grid, layouts: Sequence[Layout], chosen: Mapping[str, str]
) -> Iterator[Table]:
    for line, header in top:
        for layout in layouts:
            columns = layout.match(header, chosen)
            if not layout.missing(columns, chosen):
                yield Table(layout, header, line, columns, grid)
                break


def _best(candidates: list[Table]) -> Table:
    """A title such as "Course, Algebra" fits too, but the header has more known columns."""
    table = max(candidates, key=lambda table: len(table.columns))
    keys = [header_key(cell) for cell in table.header]
    for index in table.columns.values():
        if keys.count(keys[index]) > 1:
            raise InvalidError(f"two columns are called {table.header[index]!r}: rename one")
    return table


def _no_header(rows: list[Cells], layout: Layout, chosen: Mapping[str, str]) -> InvalidError:
    if not any(map(any, rows)):
        return InvalidError("is empty")
    header = max(rows, key=lambda cells: (len(layout.match(cells, chosen)), len(cells)))
    missing = layout.missing(layout.match(header, chosen), chosen)
    advice = " ".join(f"--column {field}=HEADER" for field in missing)
    return InvalidError(
        f"has no column for {' or '.join(missing)} among {', '.join(header)[:300]!r}: "
        f"rename the columns, or give {advice}"
    )


def _top(head: str, separator: str) -> list[tuple[int, Cells]]:
    lines = islice(io.StringIO(head, newline=""), HEADER_WITHIN)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # reported when the rows are read, if this is the separator
        for cells in reader:
            rows.append((reader.line_num, [cell.strip() for cell in cells]))
    return rows


def _text_rows(text: TextFile, separator: str) -> Iterator[tuple[int, Cells]]:
    latest = ""
    lines = (latest := each for each in text.lines())
    # Without strict, a quote that is never closed would swallow the rows after it in silence.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    while True:
        try:
            for cells in reader:
                yield line, list(map(str.strip, cells))
                line = reader.line_num + 1
            return
        except csv.Error as error:
            if reader.line_num > line or not (cells := _cells_as_typed(latest, separator)):
                raise InvalidError(
                    f"line {line} has a stray quote or too long a cell ({error})"
                ) from None
            yield line, cells
            line += 1


def _cells_as_typed(line: str, separator: str) -> Cells:
    """A line with a cell such as `"Hamlet" act 1`. Nothing if a cell's quotes do not pair up."""
    end = re.escape(separator)
    found = re.findall(rf' *+(?:"((?:[^"]|"")*+)" *|([^{end}]*+)){end}', line.rstrip() + separator)
    if any(typed.count('"') % 2 for _, typed in found):
        return []
    return [(typed or quoted.replace('""', '"')).strip() for quoted, typed in found]


def _parquet_rows(path: Path) -> Iterator[tuple[int, Cells]]:
    """Numbered as in a spreadsheet, where the header is line 1."""
    arrow, line, room = load_pyarrow(), 1, size_limit(path)
    try:
        with arrow.parquet.ParquetFile(path) as file:
            yield line, file.schema_arrow.names
            for batch in file.iter_batches(batch_size=64):
                if (room := room - batch.nbytes) < 0:
                    raise TooLargeError("it unpacks to far more than its size: save it as CSV")
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    yield (line := line + 1), [as_text(value) for value in values]
    except (arrow.ArrowException, ValueError, OverflowError) as error:
        raise InvalidError(f"is not a readable Parquet file ({error!r:.200})") from None
