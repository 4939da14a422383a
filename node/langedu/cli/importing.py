"""`langedu import` and `langedu catalogue`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from langedu.cli.console import Json, Yes, command, confirm, connect, group, note, show, working
from langedu.cli.family import receipt_lines
from langedu.errors import InvalidError

if TYPE_CHECKING:
    from langedu.records.importing import Notice, Rejected
    from langedu.sdk.client import Client
    from langedu.sdk.uploading import Upload

REJECTS_SHOWN = 20

Source = Annotated[str, Option(help="Keeps this system's short names apart from another's.")]
Encoding = Annotated[str | None, Option(help="Such as cp1252, if the detected one is wrong.")]
DryRun = Annotated[bool, Option("--dry-run", help="Read and report, and store nothing.")]
Rejects = Annotated[Path | None, Option(help="Write the rejected rows here, as JSON Lines.")]


class _DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


app = typer.Typer()
catalogue = group(
    "The resources that every member can see.", "langedu catalogue import resources.csv"
)
app.add_typer(catalogue, name="catalogue")


@command(app, "langedu import marks.csv statements.jsonl.gz", "import")
def import_records(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Tables, xAPI and more.")],
    source: Source = "",
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=HEADER", help="Name a column.")
    ] = None,
    learner: Annotated[str | None, Option(help="Whose records, if the file does not say.")] = None,
    timezone: Annotated[str | None, Option(help="For times that give no offset.")] = None,
    date_order: Annotated[_DateOrder | None, Option(help="For dates like 01/02/2024.")] = None,
    score_max: Annotated[float | None, Option(help="What scores are out of.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    encoding: Encoding = None,
    new_ids: Annotated[bool, Option("--new-ids", help="Keep both statements of one id.")] = False,
    keep_ip_addresses: Annotated[
        bool, Option("--keep-ip-addresses", help="Do not drop them.")
    ] = False,
    dry_run: DryRun = False,
    rejects: Rejects = None,
    as_json: Json = False,
) -> None:
    """Store learning records from files. Importing a file again adds nothing."""
    from langedu.records.importing import DateOrder, ImportOptions, read_records

    if any("=" not in each for each in column or ()):
        raise InvalidError('write --column as FIELD=HEADER, such as --column "learner=Student ID"')
    client = connect()
    options = ImportOptions(
        client.namespace(source),
        columns=dict(each.split("=", 1) for each in column or ()),
        learner=learner,
        timezone=timezone,
        date_order=DateOrder(date_order) if date_order else None,
        score_max=score_max,
        sheet=sheet,
        encoding=encoding,
        new_ids=new_ids,
        keep_ip_addresses=keep_ip_addresses,
    )
    with uploading(client, dry_run, rejects, as_json) as upload_of:
        for path in files:
            upload_of(path).records(read_records(path, options), new_ids=new_ids)


@command(catalogue, "langedu catalogue import resources.csv --graph graph.csv", "import")
def import_catalogue(
    resources: Annotated[Path, Argument(help="A table: resource, title, description, topics...")],
    graph: Annotated[Path | None, Option(help="A table: head, relation, tail.")] = None,
    source: Source = "",
    encoding: Encoding = None,
    dry_run: DryRun = False,
    rejects: Rejects = None,
    as_json: Json = False,
) -> None:
    """Publish resources and their graph to every member. They must hold nothing personal."""
    from langedu.records.importing import read_catalogue

    client = connect()
    namespace = client.namespace(source)
    with uploading(client, dry_run, rejects, as_json) as upload_of:
        upload_of(resources).catalogue(read_catalogue(resources, None, namespace, encoding))
        if graph:
            upload_of(graph).catalogue(read_catalogue(None, graph, namespace, encoding))


@command(catalogue, "langedu catalogue erase 510 511 --yes")
def erase(
    resources: Annotated[list[str], Argument(metavar="RESOURCE...")],
    source: Source = "",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Erase resources that this node published, and its links to them, from every node."""
    confirm(f"Erase {len(resources)} resource(s) from the catalogue?", yes)
    client = connect()
    receipt = client.unpublish(list(map(client.namespace(source).resource, resources)))
    show(as_json, receipt, receipt_lines(receipt))


@contextmanager
def uploading(
    client: "Client", dry_run: bool = False, rejects: Path | None = None, as_json: bool = False
) -> Iterator[Callable[[object], "Upload"]]:
    """Yield a way to upload each named file, and then report on them all."""
    from langedu.records.importing import Notice
    from langedu.sdk.uploading import Upload
    from langedu.store.files import open_private

    name, shown = "", 0

    def tell(outcome: "Notice | Rejected") -> None:
        nonlocal shown
        if isinstance(outcome, Notice):
            note(f"{name}: {outcome.text}")
            return
        if rejected_rows:
            row = {"file": name, **msgspec.structs.asdict(outcome)}
            rejected_rows.write(msgspec.json.encode(row) + b"\n")
        if (shown := shown + 1) <= REJECTS_SHOWN:
            note(
                ": ".join(
                    filter(None, (f"{name} line {outcome.line}", outcome.field, outcome.reason))
                )
            )

    def upload_of(file: object) -> "Upload":
        nonlocal name
        name = str(file)
        return upload

    with ExitStack() as stack:
        rejected_rows = rejects and stack.enter_context(open_private(rejects))
        progress = stack.enter_context(working("Importing"))
        upload = Upload(client, tell, lambda t: progress(f"{t.stored:,} stored"), dry_run=dry_run)
        try:
            yield upload_of
        except BaseException:
            if upload.tally.stored and not dry_run:
                note(
                    f"{upload.tally.stored:,} were stored first; importing again adds only the rest"
                )
            raise
    tally = upload.tally
    if shown > REJECTS_SHOWN and not rejects:
        note(f"{shown - REJECTS_SHOWN:,} more rows were rejected: --rejects FILE lists them all")
    erased = f" ({tally.erased:,} erased earlier)" if tally.erased else ""
    summary = (
        f"{tally.stored:,} {'to store' if dry_run else 'stored'}, "
        f"{tally.skipped:,} skipped{erased}, {tally.rejected:,} rejected"
    )
    show(as_json, tally, summary)
    if tally.rejected and not (tally.stored or tally.skipped):
        raise InvalidError("every row was rejected")
