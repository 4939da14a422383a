"""Backing a node up, and bringing it back."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from langedu.cli.console import Json, command, show, working
from langedu.cli.homes import DEFAULT_HOME, DEFAULT_HTTP, HomePath, Http, Listen, home_at

_AFTERWARDS = (
    "Make sure that the old node never runs again, then start this one.",
    "It catches up with its peers before it votes or sends records.",
)

app = typer.Typer()


@command(app, "langedu-node backup /mnt/usb/langedu-monday.zip")
def backup(
    file: Annotated[Path, Argument(help="A new file, on another disk.")],
    with_secrets: Annotated[
        bool,
        Option("--with-secrets", help="Include the keys: whoever has the file can then read it."),
    ] = False,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Copy the node's home to one file. The node can keep running."""
    from langedu.runtime.backup import back_up

    with working("Backing up") as progress:
        back_up(home_at(home), file, with_secrets=with_secrets, progress=progress)
    size = file.stat().st_size
    advice = (
        "It holds the node's keys: guard it as you do them."
        if with_secrets
        else "Restoring it takes your copy of node.key. Keep the two apart."
    )
    result = {"file": str(file), "bytes": size, "with_secrets": with_secrets}
    show(as_json, result, f"Wrote {file} ({size:,} bytes). {advice}")


@command(app, "langedu-node restore /mnt/usb/langedu-monday.zip --key node.key")
def restore(
    file: Annotated[Path, Argument(help="What `backup` wrote.")],
    key: Annotated[Path | None, Option(help="Your copy of node.key.")] = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Make a home from a backup. It never overwrites a node."""
    from langedu.runtime import backup as backups
    from langedu.runtime.home import KeyFile, read_toml

    folder = home_at(home)
    with working("Restoring"):
        backups.restore(folder, file, read_toml(key, KeyFile) if key else None)
    name = folder.member().name
    lines = (f"Restored {name} in {folder.path}.", *_AFTERWARDS)
    show(as_json, {"home": str(folder.path), "member": name}, lines)


@command(app, "langedu-node recover network.toml --key node.key --listen 0.0.0.0:8701")
def recover(
    file: Annotated[str, Argument(help="From any member's `langedu-node network-file`.")],
    key: Annotated[Path, Option(help="Your copy of node.key.")],
    home: HomePath = DEFAULT_HOME,
    http: Http = DEFAULT_HTTP,
    listen: Listen = "",
    full: Annotated[bool, Option("--full", help="Keep every block, even as a family.")] = False,
    as_json: Json = False,
) -> None:
    """Make a home from the key file alone. The node fetches its final records from its peers."""
    from langedu.runtime import founding
    from langedu.runtime.home import KeyFile, read_toml

    folder, way_in = home_at(home), founding.read_way_in(file)
    settings = {"http": http, "listen": listen} | ({"light": False} if full else {})
    name = founding.recover(folder, read_toml(key, KeyFile), way_in, settings).name
    lines = (f"Made {folder.path} for {name}.", *_AFTERWARDS)
    show(as_json, {"home": str(folder.path), "member": name}, lines)
