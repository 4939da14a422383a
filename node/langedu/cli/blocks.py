"""Looking at the chain."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from langedu.cli.console import Json, command, connect, show, table

if TYPE_CHECKING:
    from langedu.sdk.models import Block, Status

_CONTENT_SHOWN = 80

app = typer.Typer()


@command(app, "langedu status --wait")
def status(
    wait: Annotated[bool, Option("--wait", help="First wait until nothing is pending.")] = False,
    as_json: Json = False,
) -> None:
    """Show the node's height, what is not final yet, and what troubles it."""
    answer = connect().wait_until_final() if wait else connect().status()
    show(as_json, answer, status_lines(answer))


def status_lines(answer: "Status") -> Iterator[str]:
    part = "validator" if answer.validator else "member"
    who = f"{answer.member}, a {part} of" if answer.member else "Waiting to be admitted to"
    yield f"{who} {answer.network} (chain {answer.chain_id})"
    yield f"Block {answer.height:,}: {answer.header_hash}"
    yield f"{answer.entries:,} entries final, {answer.pending:,} pending, {answer.peers} peers"
    yield from (f"Problem: {problem}" for problem in answer.problems)


@command(app, "langedu blocks; langedu blocks 3")
def blocks(
    height: Annotated[int | None, Argument(help="Show this block in full.")] = None,
    limit: Annotated[int, Option(help="How many blocks, or entries of one block.")] = 20,
    start: Annotated[int, Option(help="How many entries of the block to pass over.")] = 0,
    before: Annotated[int | None, Option(help="List the blocks below this height.")] = None,
    as_json: Json = False,
) -> None:
    """List the latest blocks, or show one."""
    if height is not None:
        block = connect().block(height, start, limit)
        show(as_json, block, _block_lines(block))
        return
    answer = connect().blocks(limit, before)
    rows = (
        (h.height, f"{h.time:%F %T}", h.proposer, b.activity_count, b.transaction_count, b.hash)
        for b in answer.blocks
        for h in [b.header]
    )
    header = ("HEIGHT", "TIME (UTC)", "PROPOSER", "ACTIVITIES", "TRANSACTIONS", "HASH")
    show(as_json, answer, table(header, rows))


def _block_lines(block: "Block") -> Iterator[str]:
    facts = {
        "magic number": block.magic,
        "size": f"{block.size:,} bytes",
        "hash": block.hash,
        **{name.replace("_", " "): v for name, v in msgspec.structs.asdict(block.header).items()},
        "signed by": ", ".join(block.signers),
        "transactions": block.transaction_count,
        "entries erased": block.erased_count,
        "activity count": block.activity_count,
    }
    yield from (f"{name:<18}{value}" for name, value in facts.items())
    yield ""
    rows = (
        (a.position, a.member, a.kind, a.commitment[:16], _content(a.kind, a.content))
        for a in block.activities
    )
    yield from table(("POSITION", "MEMBER", "KIND", "COMMITMENT", "CONTENT"), rows)


def _content(kind: str, content: object) -> str:
    if content is None:
        return "(erased)" if kind == "detached" else "(sealed)"
    text = msgspec.json.encode(content).decode()
    return text if len(text) <= _CONTENT_SHOWN else f"{text[:_CONTENT_SHOWN]}…"
