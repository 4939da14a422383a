"""`langedu-node`: making, running and checking a node."""

import logging
import os
from contextlib import closing
from typing import Annotated

import typer
from typer import Option

from langedu.cli import accounts, console, members, tools
from langedu.cli.blocks import status_lines
from langedu.cli.console import Json, command, exports, group, show, working
from langedu.cli.homes import DEFAULT_HOME, HomePath, home_at, operator_of

app = group("Run a LangEdu node.", "langedu-node init && langedu-node run")
app.add_typer(members.app, name="member")
app.add_typer(tools.app, name="client")
app.add_typer(accounts.app, name="account")


@command(app, "langedu-node init --name hillside --role school")
def init(
    home: HomePath = DEFAULT_HOME,
    name: Annotated[str, Option(help="The member's name on the network.")] = "school",
    role: Annotated[str, Option(help="family, school, community, venue, travel...")] = "school",
    spec: Annotated[str, Option(help="A template to found, or the chain.toml to join.")] = "solo",
    http: Annotated[str, Option(help="Where to serve HTTP.")] = "127.0.0.1:8700",
    listen: Annotated[str, Option(help="Where peers connect, as host:port.")] = "",
    validator: Annotated[bool, Option("--validator", help="Ask to join as a validator.")] = False,
    as_json: Json = False,
) -> None:
    """Make a node's home: found a network of one validator, or prepare to join one."""
    from langedu.runtime.founding import initialise, read_spec

    folder = home_at(home)
    member = {"name": name, "role": role, "endpoint": listen, "validator": validator}
    founded = initialise(folder, read_spec(spec), member, {"http": http, "listen": listen})
    lines = [
        f"Made {folder.path}. Keep a copy of {folder.key_file.name} somewhere safe and private:",
        "without it this node's records cannot be opened.",
        f"Start the node: langedu-node run --home {folder.path}",
    ]
    if not founded:
        lines.append(
            f"Send {folder.member_file} to a member, for `langedu-node member propose admit`"
        )
    show(as_json, {"home": str(folder.path), "founded": founded}, lines)


@command(app, "langedu-node run --home /srv/langedu")
def run(
    home: HomePath = DEFAULT_HOME,
    as_json: Annotated[bool, Option("--json", help="Write the log as JSON Lines.")] = False,
) -> None:
    """Run the node until it is interrupted."""
    import uvloop

    from langedu.api import server
    from langedu.cli.logs import log_to_stderr

    os.umask(0o077)
    log_to_stderr(logging.INFO, as_json=as_json)
    uvloop.run(server.run(home_at(home)))


@command(app, "langedu-node status")
def status(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Show the running node's height, what is not final yet, and what troubles it."""
    answer = operator_of(home).status()
    show(as_json, answer, status_lines(answer))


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
