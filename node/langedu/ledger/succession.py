"""What makes a block the successor of another, as far as that needs no body and no contract."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

from langedu.errors import InvalidError
from langedu.ledger.batches import Tip, check_signature
from langedu.ledger.blocks import FORMAT_VERSION, Header, Outline
from langedu.ledger.members import Roster
from langedu.ledger.spec import ChainSpec

MAX_BATCHES = 1_024
MAX_SUBMISSIONS = 256


class Head(NamedTuple):
    """The end of a chain. Before the first block, its hash is the chain spec's."""

    height: int
    hash: bytes
    time_ms: int
    state_root: bytes

    @classmethod
    def at(cls, header: Header) -> Self:
        return cls(header.height, header.hash, header.time_ms, header.state_root)


def check_successor(
    outline: Outline, head: Head, spec: ChainSpec, roster: Roster, tip_of: Callable[[int], Tip]
) -> None:
    header = outline.header
    if header.version != FORMAT_VERSION:
        raise InvalidError(
            f"block {header.height} has format {header.version}, and this version of LangEdu "
            f"reads format {FORMAT_VERSION}: upgrade this node"
        )
    if header.chain_id != spec.chain_id:
        raise InvalidError(f"block {header.height} is for chain {header.chain_id}")
    if (header.height, header.previous) != (head.height + 1, head.hash):
        raise InvalidError(f"block {header.height} does not follow block {head.height}")
    if header.time_ms <= head.time_ms:
        raise InvalidError(f"block {header.height} is no later than the one before it")
    if header.proposer not in roster.validators:
        raise InvalidError(f"the proposer of block {header.height} is not a validator")
    if header.members_root != roster.root:
        raise InvalidError(f"block {header.height} names the wrong members")
    if not outline.matches_header():
        raise InvalidError(f"the content of block {header.height} does not match its header")
    if any(earlier >= later for earlier, later in pairwise(outline.erased)):
        raise InvalidError(f"the erased positions of block {header.height} are out of order")
    _check_size(outline, spec)
    _check_batches(outline, spec, roster, tip_of)
    for submission in outline.submissions:
        submission.check(spec.genesis, roster)


def _check_size(outline: Outline, spec: ChainSpec) -> None:
    limit = spec.limits.block_bytes
    if (
        len(outline.batches) > MAX_BATCHES
        or len(outline.submissions) > MAX_SUBMISSIONS
        or sum(batch.size for batch in outline.batches) > limit
        or sum(len(submission.transaction) for submission in outline.submissions) > limit
    ):
        raise InvalidError(f"block {outline.header.height} is too large")


def _check_batches(
    outline: Outline, spec: ChainSpec, roster: Roster, tip_of: Callable[[int], Tip]
) -> None:
    tips: dict[int, Tip] = {}
    for batch in outline.batches:
        check_signature(batch, spec.genesis, roster)
        tip = tips.get(batch.member) or tip_of(batch.member)
        if not tip.leads_to(batch):
            raise InvalidError(
                f"batch {batch.number} of member {batch.member} does not follow "
                f"its batch {tip.number}"
            )
        tips[batch.member] = batch.tip
