"""The node's status and its blocks."""

from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import InvalidError
from langedu.ledger.blocks import Outline, encode_block
from langedu.ledger.entries import Kind, author_of, commitment_of, is_detached, label_of
from langedu.records.times import datetime_of
from langedu.runtime.diagnosis import problems
from langedu.runtime.node import Node
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.store.catalogue import item_in
from langedu.store.intake import stored_statement

handlers = Handlers()


@handlers.of(Operations.status)
async def status(caller: Caller) -> models.Status:
    node, chain = caller.node, caller.node.chain
    return models.Status(
        height=chain.head.height,
        header_hash=chain.head.hash.hex(),
        entries=node.store.blocks.total_entries(),
        pending=node.store.outbox.pending(),
        peers=len(node.peers.connected),
        network=node.spec.name,
        chain_id=node.spec.chain_id,
        member=chain.members.names.get(node.member),
        validator=node.replica.votes,
        problems=problems(node),
    )


@handlers.of(Operations.blocks)
async def blocks(caller: Caller, limit: int, before: int | None) -> models.Blocks:
    node = caller.node
    end = node.chain.head.height + 1
    heights = range(min(end, before or end) - 1, 0, -1)[:limit]
    return models.Blocks([_summary(node, node.store.blocks.outline(h)[0]) for h in heights])


@handlers.of(Operations.block)
async def block(caller: Caller, height: int, start: int, limit: int) -> models.Block:
    node = caller.node
    stored = node.chain.block(height)
    entries = (
        row for b in stored.activities for row in zip(b.header.positions, b.entries, strict=False)
    )
    return models.Block(
        **msgspec.structs.asdict(_summary(node, stored.outline)),
        magic=node.spec.magic,
        size=len(encode_block(stored, node.spec.magic_number)),
        activities=[_activity(node, *row) for row in islice(entries, start, start + limit)],
        signers=[node.chain.members.names[member] for member, _ in stored.certificate.signatures],
    )


def _summary(node: Node, outline: Outline) -> models.BlockSummary:
    fields: dict[str, Any] = {
        name: value.hex() if isinstance(value, bytes) else value
        for name, value in msgspec.structs.asdict(outline.header).items()
    }
    fields["time"] = datetime_of(fields.pop("time_ms") * 1000)
    fields["proposer"] = node.chain.members.names[outline.header.proposer]
    return models.BlockSummary(
        hash=outline.hash.hex(),
        header=models.BlockHeader(**fields),
        activity_count=outline.activity_count,
        transaction_count=len(outline.submissions),
        erased_count=len(outline.erased),
    )


def _activity(node: Node, position: int, entry: bytes) -> models.Activity:
    member = node.chain.members.names[author_of(position)]
    commitment = commitment_of(entry).hex()
    if is_detached(entry):
        return models.Activity(position, member, commitment, "detached", None)
    kind = Kind(label_of(entry).kind)
    return models.Activity(position, member, commitment, kind.name.lower(), _content(node, entry))


def _content(node: Node, body: bytes) -> dict[str, Any] | None:
    _, kind, name, _ = label_of(body)
    folder = node.store.folders.find(name)
    with suppress(InvalidError):
        if kind == Kind.PUBLIC:
            return dict(msgspec.to_builtins(item_in(body)))
        if kind == Kind.RECORD and folder and folder.readable:
            return dict(msgspec.to_builtins(stored_statement(node.store.keyring.open(body))))
    return None
