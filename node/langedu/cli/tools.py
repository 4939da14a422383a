"""Credentials for learning tools."""

import typer

app = typer.Typer()
