"""An xlsx workbook's cells as the text that a CSV file saved from it would have."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.parsers import expat

from langedu.errors import InvalidError

Rows = Iterator[tuple[int, list[str]]]

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return [sheet.title for sheet in book.worksheets]


def sheet_rows(path: Path, sheet: str) -> Rows:
    with _opened(path) as book:
        book[sheet].reset_dimensions()  # which some programs write wrongly
        for line, cells in enumerate(book[sheet].iter_rows(), 1):
            yield line, [_shown(cell.value, cell.number_format or "") for cell in cells]


def merged_rows(path: Path, sheet: str, header_line: int) -> Callable[[], Rows]:
    """Below the header, a cell that is merged downwards counts in each of its rows."""
    from openpyxl.utils import range_boundaries

    last_lines: dict[int, dict[int, int]] = {}

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "mergeCell":
            column, top, _, bottom = range_boundaries(attributes["ref"])
            if column and top and bottom and header_line < top < bottom:
                last_lines.setdefault(top, {})[column - 1] = bottom

    # openpyxl gives merged ranges only when it holds the whole sheet in memory.
    with _opened(path) as book, book[sheet]._get_source() as source:
        parser = expat.ParserCreate()
        parser.StartElementHandler = note
        parser.ParseFile(source)

    def rows() -> Rows:
        running: dict[int, tuple[int, str]] = {}
        for line, cells in sheet_rows(path, sheet):
            for index, last in last_lines.get(line, {}).items():
                running[index] = last, "".join(cells[index : index + 1])
            running = {index: each for index, each in running.items() if line <= each[0]}
            for index, (_, text) in running.items() if any(cells) else ():
                cells += [""] * (index + 1 - len(cells))
                cells[index] = text
            yield line, cells

    return rows


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def _shown(value: object, number_format: str) -> str:
    """What a format means is kept. Its rounding is not."""
    codes = _codes(number_format)
    if isinstance(value, datetime) and value.time() == time() and "h" not in codes:
        return str(value.date())
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in number_format:  # one in quotes is only a sign, and multiplies nothing
            return f"{Decimal(f'{value:.15g}').scaleb(2 if '%' in codes else 0):f}%"
        if codes and not codes.strip("0"):
            return as_text(value).zfill(len(codes))
    return as_text(value)


@lru_cache(maxsize=256)
def _codes(number_format: str) -> str:
    return _LITERAL.sub("", number_format).partition(";")[0].lower()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # about parts that are not read
    with path.open("rb") as file:
        try:
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
        except Exception as error:  # openpyxl has no exception of its own for a damaged file
            raise InvalidError(f"is not a readable xlsx workbook ({error!r:.200})") from None
