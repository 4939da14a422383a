"""Taking records out: export and forwarding."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, cast

import typer
from typer import Argument, Option

from langedu.cli.console import (
    Json,
    Source,
    command,
    connect,
    group,
    other_login,
    private_file,
    show,
    table,
    working,
)
from langedu.errors import InvalidError

Url = Annotated[str, Argument(metavar="URL", help="The other store's xAPI endpoint.")]


class _Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


app = typer.Typer()
forward = group(
    "Send this node's own final records to another Learning Record Store.",
    "langedu forward add https://lrs.example.org/xapi",
)
app.add_typer(forward, name="forward")


@command(app, "langedu export all.jsonl; langedu export L17.csv --learner L17")
def export(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write; - for standard output.")],
    learner: Annotated[str | None, Option(help="Only this learner's records.")] = None,
    source: Source = None,
    file_format: Annotated[
        _Format | None, Option("--format", help="If the file's name does not say.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
    as_json: Json = False,
) -> None:
    """Write records, own and shared, to a .jsonl, .csv or .parquet file."""
    from langedu.records.exporting import WRITERS

    to_stdout, compress = str(file) == "-", file.suffix == ".gz"
    ending = "jsonl" if to_stdout else Path(file.name.removesuffix(".gz")).suffix[1:].lower()
    kind = file_format or ending
    if kind not in WRITERS or (compress and kind == _Format.PARQUET):
        raise InvalidError("name the file .jsonl, .csv, .jsonl.gz, .csv.gz or .parquet")
    if file.exists() and not (overwrite or to_stdout):
        raise InvalidError(f"{file} exists: choose another name, or give --overwrite")
    client, count = connect(), 0

    def pages() -> Iterator[list[tuple[str, bytes]]]:
        nonlocal count
        after: int | None = 0
        while after is not None:
            page = client.export(learner, source, after)
            count, after = count + len(page.records), page.next
            progress(f"{count:,} records")
            yield [(record.member, bytes(record.statement)) for record in page.records]

    with ExitStack() as stack:
        output = sys.stdout.buffer if to_stdout else stack.enter_context(private_file(file))
        if compress:
            output = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, output)))
        progress = stack.enter_context(working("Exporting"))
        WRITERS[kind](pages(), output)
    if not to_stdout:
        show(as_json, {"exported": count, "file": str(file)}, f"{count:,} records are in {file}")


@command(forward, "LANGEDU_LRS_USERNAME=key langedu forward add https://lrs.example.org/xapi")
def add(
    url: Url,
    resend: Annotated[bool, Option("--resend", help="Send everything again.")] = False,
    as_json: Json = False,
) -> None:
    """Forward to a store, or change its password.

    The login comes from LANGEDU_LRS_USERNAME and LANGEDU_LRS_PASSWORD, or is asked for.
    """
    from langedu.sdk.addresses import checked_url

    checked_url(url)
    done = connect().add_forward(url, *other_login(), resend)
    show(as_json, done, done.message)


@command(forward, "langedu forward list", "list")
def list_forwards(as_json: Json = False) -> None:
    """Show how far each store has got, and what holds it up."""
    answer = connect().forwards()
    rows = (
        (f.url, f.sent, f.waiting, f.refused, f.last_refusal, f.problem) for f in answer.forwards
    )
    lines = table(("URL", "SENT", "WAITING", "REFUSED", "LAST REFUSAL", "PROBLEM"), rows)
    show(as_json, answer, lines if answer.forwards else "This node forwards nothing.")


@command(forward, "langedu forward remove https://lrs.example.org/xapi")
def remove(url: Url, as_json: Json = False) -> None:
    """Stop forwarding to a store, and forget its password."""
    done = connect().remove_forward(url)
    show(as_json, done, done.message)
