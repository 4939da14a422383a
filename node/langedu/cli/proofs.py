"""Proofs and transcripts."""

import typer

app = typer.Typer()
