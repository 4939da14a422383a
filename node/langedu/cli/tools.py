"""`langedu-node client`: credentials for learning tools."""

from typing import Annotated

from typer import Argument, Option

from langedu.cli.console import Json, command, group, show, table
from langedu.cli.homes import DEFAULT_HOME, HomePath, home_at, operator_of
from langedu.records.scopes import Scope

Name = Annotated[str, Argument(metavar="NAME", help="Lower-case letters, digits, . _ and -.")]
Scopes = Annotated[
    list[Scope] | None,
    Option("--scope", help="What it may do; repeat for more. By default, statements/write."),
]

app = group("Give learning tools credentials for /xapi.", "langedu-node client add moodle")


@command(app, "langedu-node client add player --scope statements/write --scope state")
def add(
    name: Name,
    scopes: Scopes = None,
    h5p: Annotated[bool, Option("--h5p", help="Repair H5P's known mistakes.")] = False,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Make a credential for a tool. It works at once."""
    tool = operator_of(home).add_tool(name, scopes or [Scope.WRITE], h5p)
    lines = [
        f"Endpoint: {home_at(home).config().url}/xapi/",
        f"Username: {tool.username}",
        f"Password: {tool.password}",
        f"Scopes:   {' '.join(tool.scopes)}",
        "Copy the password now: it is not shown again.",
    ]
    show(as_json, tool, lines)


@command(app, "langedu-node client list", "list")
def list_tools(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """List the tools and what each may do."""
    answer = operator_of(home).tools()
    rows = (
        (t.name, t.username, " ".join(t.scopes), "yes" if t.h5p else "no", t.added.date())
        for t in answer.tools
    )
    show(as_json, answer, table(("NAME", "USERNAME", "SCOPES", "H5P", "ADDED"), rows))


@command(app, "langedu-node client remove moodle")
def remove(name: Name, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """End a tool's credential at once. What it stored stays."""
    done = operator_of(home).remove_tool(name)
    show(as_json, done, done.message)
