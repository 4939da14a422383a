"""Finding a node from its home, for the `langedu-node` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from langedu.runtime.home import Home
    from langedu.sdk.client import Client

HomePath = Annotated[Path, Option("--home", envvar="LANGEDU_HOME", help="The node's folder.")]
DEFAULT_HOME = Path("~/.langedu")
Http = Annotated[str, Option(help="Where to serve HTTP.")]
DEFAULT_HTTP = "127.0.0.1:8700"
Listen = Annotated[str, Option(help="Where peers connect, as host:port.")]


def home_at(path: Path) -> "Home":
    from langedu.runtime.home import Home

    return Home(path.expanduser())


def operator_of(path: Path) -> "Client":
    from langedu.sdk.client import Client

    home = home_at(path)
    login = home.operator()
    return Client(home.config().url, login.username, login.password)
