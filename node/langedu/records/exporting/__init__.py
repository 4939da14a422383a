"""Writing records to JSON Lines, CSV and Parquet, a page at a time."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import IO

from langedu.records.exporting.rows import Row, row_of
from langedu.records.parquet import load_pyarrow

Pages = Iterable[Sequence[tuple[str, bytes]]]
"""Each record is the name of the member that recorded it, and its statement."""

_ROW_GROUP_BYTES = 16 * 2**20
_STARTS_A_FORMULA = (*"=+-@\uff1d\uff0b\uff0d\uff20", "'")


def write_json_lines(pages: Pages, file: IO[bytes]) -> None:
    for page in pages:
        # In JSON a line break is only ever white space, which another member may have used.
        file.writelines(statement.translate(None, b"\r\n") + b"\n" for _, statement in page)


def write_csv(pages: Pages, file: IO[bytes]) -> None:
    """With a byte order mark, without which Excel does not take the file for UTF-8."""
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    # Where the list separator is `;`, an unquoted `a;=1` would be split into a formula.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(Row._fields)
    for page in pages:
        writer.writerows(map(_as_cell, row_of(*record)) for record in page)
    text.detach()


def write_parquet(pages: Pages, file: IO[bytes]) -> None:
    arrow = load_pyarrow()
    kinds = {
        "timestamp": arrow.timestamp("us", "UTC"),
        "score": arrow.float64(),
        "success": arrow.bool_(),
        "completion": arrow.bool_(),
    }
    schema = arrow.schema([(name, kinds.get(name, arrow.string())) for name in Row._fields])
    with arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        group = schema.empty_table()
        for page in pages:
            rows = [row_of(*record)._asdict() for record in page]
            group = arrow.concat_tables([group, arrow.Table.from_pylist(rows, schema)])
            if group.nbytes >= _ROW_GROUP_BYTES:
                writer.write_table(group)
                group = schema.empty_table()
        writer.write_table(group)


WRITERS: dict[str, Callable[[Pages, IO[bytes]], None]] = {
    "jsonl": write_json_lines,
    "csv": write_csv,
    "parquet": write_parquet,
}


def _as_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{value}"
    return value
