"""The accounts whose transactions this node relays."""

import typer

app = typer.Typer()
