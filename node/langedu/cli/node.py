"""`langedu-node`: making, running and checking a node."""

import logging
import os
from contextlib import closing
from typing import Annotated

import typer
from typer import Option

from langedu.cli import accounts, backups, console, founding, members, tools
from langedu.cli.blocks import status_lines
from langedu.cli.console import Json, command, exports, group, show, working
from langedu.cli.homes import DEFAULT_HOME, HomePath, home_at, operator_of
from langedu.errors import InvalidError, LangEduError, UnavailableError

_STATUS_SECONDS = 20
_OPEN_FILES = 10_240
"""Well above the connections allowed, so that they cannot starve the database of files."""

log = logging.getLogger(__name__)

app = group("Run a LangEdu node.", "langedu-node init && langedu-node run")
app.add_typer(founding.app)
app.add_typer(backups.app)
app.add_typer(members.app, name="member")
app.add_typer(tools.app, name="client")
app.add_typer(accounts.app, name="account")


@command(app, "langedu-node run --home /srv/langedu")
def run(
    home: HomePath = DEFAULT_HOME,
    as_json: Annotated[bool, Option("--json", help="Write the log as JSON Lines.")] = False,
    debug: Annotated[
        bool,
        Option(
            "--debug", envvar="LANGEDU_DEBUG", help="Log a bug's message, which may be private."
        ),
    ] = False,
) -> None:
    """Run the node until it is interrupted. Status 78 means that starting it again cannot help."""
    import resource

    import uvloop

    from langedu.api import server
    from langedu.cli.logs import log_to_stderr

    os.umask(0o077)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    log_to_stderr(logging.INFO, as_json=as_json, debug=debug)
    try:
        uvloop.run(server.run(home_at(home)))
    except (LangEduError, OSError) as error:
        log.error("%s", error)
        raise typer.Exit(os.EX_CONFIG if isinstance(error, InvalidError) else 1) from None
    except Exception:
        log.exception("the node failed")
        raise typer.Exit(1) from None


@command(app, "langedu-node status")
def status(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Show the node's height and what troubles it, or why it is not running."""
    folder, client = home_at(home), operator_of(home)
    if not folder.is_running():
        raise UnavailableError(f"the node is not running: {folder.why_stopped()}")
    client.http.timeout = _STATUS_SECONDS
    try:
        answer = client.status()
    except UnavailableError as error:
        raise UnavailableError(
            f"the node is running, but {client.url} does not answer: it is starting, "
            "paused or overloaded, or was started with another `http` setting"
        ) from error
    show(as_json, answer, status_lines(answer))


@command(app, "langedu-node service | sudo tee /etc/systemd/system/langedu.service")
def service(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Print a systemd unit that runs this node as the home's owner."""
    from langedu.cli.service import unit_for

    folder = home_at(home)
    folder.spec()
    unit = unit_for(folder.path)
    show(as_json, {"unit": unit}, unit.splitlines())


@command(app, 'eval "$(langedu-node env)"')
def env(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Print the variables that point `langedu` at this node, as its operator."""
    variables = operator_of(home).environment()
    show(as_json, variables, exports(variables))


@command(app, "langedu-node verify")
def verify(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Check every block, signature, body and index row from the chain spec up."""
    from langedu.runtime import verify as verification
    from langedu.runtime.identity import open_store

    folder = home_at(home)
    spec = folder.spec()
    with closing(open_store(folder, read_only=True)) as store, working("Verifying") as progress:
        report = verification.verify(
            spec, store, lambda done, of: progress(f"block {done:,} of {of:,}")
        )
    summary = (
        f"Verified {report.height:,} blocks to {report.header_hash}: {report.entries:,} entries, "
        f"{report.readable:,} readable records, {report.erased:,} erased."
    )
    show(as_json, report, [f"Fault: {fault}" for fault in report.faults] or summary)
    if report.faults:
        raise typer.Exit(1)


def main() -> None:
    console.run(app)
