"""Proofs and transcripts."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer
from typer import Option

from langedu.cli.console import Json, Source, command, connect, show

app = typer.Typer()


@command(app, "langedu prove 6690e6c9-3ef0-4ed3-8b37-7f3964730bee -o proof.json")
def prove(
    record_id: str,
    output: Annotated[Path | None, Option("--output", "-o", help="The file to write.")] = None,
    learner: Annotated[str | None, Option(help="Look only among this learner's records.")] = None,
    recorder: Annotated[
        str | None, Option("--from", help="The member that recorded it, if two used this id.")
    ] = None,
    source: Source = None,
    as_json: Json = False,
) -> None:
    """Write a proof of one record, which anyone with the chain spec can check offline."""
    proof = connect().prove(record_id, learner, recorder, source)
    text = msgspec.json.format(msgspec.json.encode(proof))
    if output is None:
        typer.echo(text)
    else:
        output.touch(mode=0o600)
        output.write_bytes(text)
        show(as_json, {"file": str(output)}, f"Wrote {output}")
