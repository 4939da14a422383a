"""`langedu import` and `langedu catalogue`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from langedu.cli.console import (
    Json,
    Yes,
    command,
    confirm,
    connect,
    group,
    note,
    other_login,
    private_file,
    show,
    working,
)
from langedu.cli.family import receipt_lines
from langedu.errors import InvalidError

if TYPE_CHECKING:
    from langedu.records.importing import ImportOptions, Notice, Rejected
    from langedu.sdk.client import Client
    from langedu.sdk.uploading import Upload

REJECTS_SHOWN = 20
_REJECTS_START = b'{"file":'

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
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Tables, xAPI and more, or another LRS's URL.")
    ],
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
    restart: Annotated[bool, Option("--restart", help="Read a URL from its start.")] = False,
    allow_http: Annotated[bool, Option("--allow-http", help="Trust the way to a URL.")] = False,
    dry_run: DryRun = False,
    rejects: Rejects = None,
    as_json: Json = False,
) -> None:
    """Store learning records from files, or from another LRS. Importing again adds nothing.

    The login for a URL comes from LANGEDU_LRS_USERNAME and LANGEDU_LRS_PASSWORD, or is asked for.
    """
    from langedu.records.importing import DateOrder, ImportOptions, read_records

    if any("=" not in each for each in column or ()):
        raise InvalidError('write --column as FIELD=HEADER, such as --column "learner=Student ID"')
    url = next((each for each in files if each.lower().startswith(("http://", "https://"))), None)
    if url and len(files) > 1:
        raise InvalidError("import a URL by itself, since its login is for no other")
    _check_files([] if url else list(map(Path, files)), rejects)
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
    if url:
        from langedu.sdk.pulling import OtherStore, pull

        ca_file = os.environ.get("LANGEDU_LRS_CA_FILE")
        with (
            OtherStore(url, *other_login(), ca_file=ca_file, allow_http=allow_http) as store,
            uploading(client, dry_run, rejects, as_json) as upload_of,
        ):
            pull(store, client, upload_of(store.url), options, restart=restart)
            _with_present_names(options, client)
        return
    failed = []
    with uploading(client, dry_run, rejects, as_json) as upload_of:
        for path in map(Path, files):
            try:
                upload_of(path).records(read_records(path, options), new_ids=new_ids)
            except InvalidError as error:
                if len(files) == 1:
                    raise
                note(f"error: {error}")
                failed.append(str(path))
            options = _with_present_names(options, client)
    if failed:
        raise InvalidError(f"not imported, for the reasons above: {', '.join(failed)}")


def _with_present_names(options: "ImportOptions", client: "Client") -> "ImportOptions":
    """An export from a former network may have brought its short names along."""
    namespace = client.namespace(options.namespace.source)
    if namespace != options.namespace:
        note(f"This node takes over the short names it had on chain {namespace.chain_id}.")
    return replace(options, namespace=namespace)


def _check_files(paths: Sequence[Path], rejects: Path | None) -> None:
    """A slip of the keyboard should show before anything is stored, and overwrite nothing."""
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise InvalidError(f"{', '.join(missing)}: no such file (a folder or a pipe will not do)")
    if rejects and rejects.is_file():
        with rejects.open("rb") as file:
            if file.read(len(_REJECTS_START)) not in (b"", _REJECTS_START):
                raise InvalidError(f"--rejects would overwrite {rejects}: choose another name")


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

    _check_files([resources, graph] if graph else [resources], rejects)
    client = connect()
    namespace = client.namespace(source)
    links = read_catalogue(None, graph, namespace, encoding)
    first_link = list(islice(links, 1))  # so that a graph in doubt shows before any publishing
    with uploading(client, dry_run, rejects, as_json) as upload_of:
        upload_of(resources).catalogue(read_catalogue(resources, None, namespace, encoding))
        upload_of(graph).catalogue(chain(first_link, links))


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
        rejected_rows = rejects and stack.enter_context(private_file(rejects))
        progress = stack.enter_context(working("Importing"))
        upload = Upload(client, tell, lambda t: progress(f"{t.stored:,} stored"), dry_run=dry_run)
        try:
            yield upload_of
        except BaseException:
            stack.close()  # keeps the rejected rows so far, which a resumed import does not revisit
            if upload.tally.stored and not dry_run:
                note(
                    f"{upload.tally.stored:,} were stored first; importing again adds only the rest"
                )
            raise
    tally = upload.tally
    if shown > REJECTS_SHOWN and not rejects:
        note(f"{shown - REJECTS_SHOWN:,} more rows were rejected: --rejects FILE lists them all")
    for reason, count in upload.skipped_for.most_common(REJECTS_SHOWN):
        note(f"{count:,} skipped: {reason}")
    erased = f" ({tally.erased:,} erased earlier)" if tally.erased else ""
    summary = (
        f"{tally.stored:,} {'to store' if dry_run else 'stored'}, "
        f"{tally.skipped:,} skipped{erased}, {tally.rejected:,} rejected"
    )
    show(as_json, tally, summary)
    if tally.rejected and not (tally.stored or tally.skipped):
        raise InvalidError("every row was rejected")
