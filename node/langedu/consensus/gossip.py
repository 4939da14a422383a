"""The gossip that the algorithm assumes: a validator says what it holds, and peers send the rest.

Of past rounds only the polkas, the commits and their blocks still matter.
"""

from collections.abc import Iterator

from langedu.consensus.messages import Message, Proposal, Quorum, Signed, Summary
from langedu.consensus.tally import ROUNDS_AHEAD, VERSIONS, Tally

EARLY_MESSAGES_PER_PEER = 16


def summarise(tally: Tally, current_round: int) -> Summary:
    proposals = tuple(
        (round_, block)
        for round_, versions in tally.proposals.items()
        for block in versions
        if round_ >= current_round or tally.is_backed(block)
    )
    votes = tuple(
        (round_, kind, block, tuple(alike))
        for (round_, kind), poll in tally.polls.items()
        for block, alike in poll.by_block.items()
        if round_ >= current_round or (block is not None and block in poll.winners)
    )
    return Summary(tally.height, current_round, proposals, votes)


def lacking(tally: Tally, current_round: int, peer: Summary) -> Iterator[Message]:
    """What the peer needs. Quorums go first, because they make room for their blocks."""
    # The precommits of the round before this one are what brings a peer up to this one.
    first_round = max(peer.round, current_round - 1)
    yield from _lacking_votes(tally, first_round, peer)
    yield from _lacking_proposals(tally, first_round, peer)


def _lacking_votes(tally: Tally, first_round: int, peer: Summary) -> Iterator[Message]:
    held = {(round_, kind, block): voters for round_, kind, block, voters in peer.votes}
    for (round_, kind), poll in tally.polls.items():
        for block, alike in poll.by_block.items():
            voters = set(held.get((round_, kind, block), ()))
            if len(voters) >= tally.validators.quorum:
                continue
            if block in poll.winners:
                if block is not None or round_ >= first_round:
                    yield tally.quorum(round_, kind, block)
            elif round_ >= first_round:
                yield from (vote for voter, vote in alike.items() if voter not in voters)


def _lacking_proposals(tally: Tally, first_round: int, peer: Summary) -> Iterator[Proposal]:
    held = set(peer.proposals)
    blocks = {block for _, block in held}
    for round_, versions in tally.proposals.items():
        is_current = first_round <= round_ <= peer.round + ROUNDS_AHEAD
        for block, proposal in versions.items():
            is_needed = block not in blocks and tally.is_backed(block)
            if is_needed or (is_current and (round_, block) not in held):
                blocks.add(block)
                yield proposal


class EarlyMessages:
    """Messages for the next height, which cannot be checked until its validators are known."""

    def __init__(self) -> None:
        self._by_peer: dict[int, list[Signed | Quorum | Summary]] = {}

    def keep(self, peer: int, message: Signed | Quorum | Summary) -> None:
        kept = self._by_peer.setdefault(peer, [])
        alike = sum(type(each) is type(message) for each in kept)
        has_room = alike < VERSIONS or not isinstance(message, Proposal | Summary)
        if has_room and len(kept) < EARLY_MESSAGES_PER_PEER:
            kept.append(message)

    def __iter__(self) -> Iterator[tuple[int, Signed | Quorum | Summary]]:
        return ((peer, message) for peer, kept in self._by_peer.items() for message in kept)
