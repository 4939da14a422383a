"""Why a node is not doing its part, in words for its operator."""

import shutil
from collections.abc import Iterator

from langedu.ledger.members import ValidatorSet
from langedu.runtime.clock import now_ms
from langedu.runtime.node import Node

LOW_DISK_BYTES = 256 * 2**20


def problems(node: Node) -> list[str]:
    return [*_of_links(node), *_of_chain(node), *_of_voting(node), *_of_disk(node)]


def reachable_validators(node: Node) -> int:
    return len(
        (node.peers.connected | {node.member}).intersection(node.chain.roster.validators.ids)
    )


def outlook(validator_count: int) -> str:
    """What the network survives with this many validators."""
    validators = ValidatorSet((member, b"") for member in range(validator_count))
    survived = len(validators) - validators.quorum
    return (
        f"{len(validators)} validator(s), {validators.quorum} needed: "
        f"blocks continue with {survived or 'none'} of them down"
    )


def _of_links(node: Node) -> Iterator[str]:
    chain, validators = node.chain, node.chain.roster.validators
    if node.ended.is_set():
        yield node.fatal or "the chain has admitted this node or changed its key: starting anew"
    if not node.is_member:
        yield (
            "the chain, as far as this node has it, does not name this node's key as a member's: "
            "have the validators voted on its member.toml?"
        )
    if (reachable := reachable_validators(node)) < validators.quorum:
        yield f"{reachable} of {len(validators)} validators reachable, {validators.quorum} needed"
    for member, reason in node.peers.transport.refusals.items():
        yield f"no link with {chain.members.names.get(member, member)}: {reason}"
    for member in node.statuses.on_another_history():
        yield f"{chain.members.names.get(member, member)} holds blocks that differ from this node's"
    if abs(offset := node.statuses.clock_offset_ms()) > node.spec.limits.clock_skew_ms / 2:
        way = "behind" if offset > 0 else "ahead of"
        yield f"this node's clock is {abs(offset) / 1000:,.0f} s {way} its peers'"


def _of_chain(node: Node) -> Iterator[str]:
    chain = node.chain
    heights = sorted(node.sync.heights().values())
    if heights and (claimed := heights[len(heights) // 2]) > chain.head.height + 2:
        yield f"catching up: at block {chain.head.height:,} of {claimed:,}"
    if chain.head.height < node.known_height:
        yield f"not voting or sending records before block {node.known_height:,}, which exists"
    if node.folder_watch:
        if node.folder_watch.is_overdue():
            yield "the validators have not confirmed that this node has all its learners' records"
        for member in node.folder_watch.omitters():
            yield f"{chain.members.names[member]} left entries out; they were fetched from others"
        if node.member in chain.roster.validators:
            yield "this member is a validator, and a light node cannot vote"
    if node.replica.owes():
        yield "fetching bodies that came without their blocks; not voting until then"
    if unopenable := node.store.index.unopenable_count():
        yield f"{unopenable:,} records for this node cannot be opened, and are left out"
    allowance = chain.allowance(node.member, now_ms())
    if any(batch.header.size > allowance.bytes for batch in node.pool.of(node.member)):
        yield "this member has used today's quota of bytes; its records wait until midnight UTC"


def _of_voting(node: Node) -> Iterator[str]:
    if awaited := [node.chain.members.names[member] for member in node.awaited_members()]:
        yield (
            f"making no blocks: {', '.join(awaited[:10])} may hold later ones than this restored "
            "node. Bring them online, or see `resume_alone` in the operating guide"
        )
    if node.voting.trouble:
        yield node.voting.trouble
    if node.voting.engine and node.voting.engine.recovering:
        yield f"the vote log was {node.vote_log.lost}: not signing until that is safe"
    if evidence := node.vote_log.evidence_count():
        yield f"a validator signed twice; the vote log keeps {evidence} proof(s) of it"


def _of_disk(node: Node) -> Iterator[str]:
    if (free := shutil.disk_usage(node.home.path).free) < LOW_DISK_BYTES:
        yield f"the disk has {free // 2**20} MiB free; a full disk stops recording and voting"
