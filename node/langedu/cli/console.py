"""What every command shares: its help, `--json`, progress, and how it fails.

Commands import what they need when they run, so that `--help` answers at once.
"""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
import typer

from langedu.errors import InvalidError, LangEduError

if TYPE_CHECKING:
    from langedu.sdk.client import Client

F = TypeVar("F", bound=Callable[..., Any])

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")]
Learner = Annotated[str, typer.Argument(metavar="LEARNER", help="A name, e-mail address or IRI.")]
Source = Annotated[str | None, typer.Option(help="The --source that the name was imported under.")]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def group(summary: str, example: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        epilog=_example(example),
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # Its tracebacks would print local variables, which hold keys and records.
        pretty_exceptions_enable=False,
    )


def command(app: typer.Typer, example: str, name: str | None = None) -> Callable[[F], F]:
    return app.command(name, epilog=_example(example))


def run(app: typer.Typer) -> None:
    try:
        app()
    except (LangEduError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)


def connect() -> "Client":
    from langedu.sdk.client import Client

    return Client()


def other_login() -> tuple[str, str]:
    """For another Learning Record Store. Never an argument, which every local user can see."""
    username, password = (os.environ.get(f"LANGEDU_LRS_{n}") for n in ("USERNAME", "PASSWORD"))
    if None in (username, password) and not sys.stdin.isatty():
        raise InvalidError("set LANGEDU_LRS_USERNAME and LANGEDU_LRS_PASSWORD to the other store's")
    if username is None:
        username = typer.prompt("Username at the other store", err=True)
    if password is None:
        password = typer.prompt("Its password", hide_input=True, err=True)
    return str(username), str(password)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears whole or not at all."""
    import tempfile

    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidError(f"cannot write {path}: name a plain file, in a folder that exists")
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".langedu-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def show(as_json: bool, result: object, lines: Iterable[str] | str) -> None:
    if as_json:
        typer.echo(msgspec.json.encode(result))
    else:
        for line in [lines] if isinstance(lines, str) else lines:
            typer.echo(_printable(line))


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    from rich.cells import cell_len, set_cell_size

    cells = [header, *([_printable("" if c is None else str(c)) for c in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(set_cell_size, row, widths)).rstrip()


def exports(variables: Mapping[str, object]) -> Iterator[str]:
    return (f"export {name}={shlex.quote(str(value))}" for name, value in variables.items())


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidError(f"{question} This cannot be undone: add --yes to go ahead")
    typer.confirm(f"{_printable(question)} This cannot be undone.", abort=True, err=True)


@contextmanager
def working(what: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner on a terminal, and yield a way to say how far the work is."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(what)) as status:
        yield lambda detail: status.update(Text(f"{what}: {detail}"))


def _example(example: str) -> str:
    return f"\b\nExample:\n  {example}"


def _printable(text: str) -> str:
    """Users' text must not move the cursor, or otherwise speak to the terminal."""
    return _CONTROL.sub(" ", text)
