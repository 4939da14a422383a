"""Taking records out: export and forwarding."""

import typer

app = typer.Typer()
