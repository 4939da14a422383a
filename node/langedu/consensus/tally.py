"""The proposals and votes of one height: the paper's message log, within bounds."""

from collections.abc import Iterator

from langedu.consensus.effects import Evidence
from langedu.consensus.messages import Proposal, Quorum, Signed
from langedu.ledger.blocks import Outline
from langedu.ledger.members import ValidatorSet
from langedu.ledger.votes import Certificate, Vote, VoteKind

ROUNDS_AHEAD = 1
"""Of a message further ahead only the round is noted. Gossip brings it again when it is due."""
VERSIONS = 2
"""How many conflicting messages are kept, which is enough for evidence. A quorum adds its own."""


class Poll:
    """The votes of one kind in one round."""

    def __init__(self) -> None:
        self.by_block: dict[bytes | None, dict[int, Vote]] = {}
        self.by_validator: dict[int, list[Vote]] = {}
        self.winners: list[bytes | None] = []
        """What has a quorum. With under a third faulty, that is one thing at most."""

    def holds(self, vote: Vote) -> bool:
        return self.by_block.get(vote.block, {}).get(vote.validator) == vote


class Tally:
    def __init__(self, genesis: bytes, height: int, validators: ValidatorSet) -> None:
        self.genesis = genesis
        self.height = height
        self.validators = validators
        self.polls: dict[tuple[int, VoteKind], Poll] = {}
        self.proposals: dict[int, dict[bytes, Proposal]] = {}
        self.by_block: dict[bytes, Proposal] = {}
        """One proposal of each block, from whichever round."""
        self.backed: dict[VoteKind, dict[int, bytes]] = {kind: {} for kind in VoteKind}
        """The block that has a quorum, by round: the polkas, and the commits."""
        self.latest_round: dict[int, int] = {}
        self.unlogged: list[Signed] = []
        self.evidence: list[Evidence] = []

    def poll(self, round_: int, kind: VoteKind) -> Poll:
        return self.polls.get((round_, kind)) or Poll()

    def outline(self, block: bytes) -> Outline | None:
        return self.by_block[block].outline if block in self.by_block else None

    def is_backed(self, block: bytes | None) -> bool:
        return any(block in blocks.values() for blocks in self.backed.values())

    def quorum(self, round_: int, kind: VoteKind, block: bytes | None) -> Quorum:
        votes = self.polls[round_, kind].by_block[block].values()
        return Quorum(kind, self.height, block, Certificate.of(round_, votes))

    def signed_by(self, validator: int) -> Iterator[Signed]:
        for proposals in self.proposals.values():
            yield from (each for each in proposals.values() if each.validator == validator)
        for poll in self.polls.values():
            yield from poll.by_validator.get(validator, ())

    def round_reached(self) -> int:
        """The latest round that some honest validator is known to have reached."""
        rounds = sorted(self.latest_round.values(), reverse=True)
        return rounds[self.validators.tolerated] if len(rounds) > self.validators.tolerated else 0

    def offer(self, message: Signed | Quorum, current_round: int) -> None:
        """Take in a peer's message, checking signatures only where it tells something new."""
        if isinstance(message, Quorum):
            self._offer_quorum(message)
        elif message.round > current_round + ROUNDS_AHEAD:
            is_news = message.round > self.latest_round.get(message.validator, 0)
            if is_news and self.is_genuine(message):
                self.latest_round[message.validator] = message.round
        elif isinstance(message, Vote):
            if self._wants_vote(message) and self.is_genuine(message):
                self.add(message)
        else:
            self._offer_proposal(message)

    def is_genuine(self, message: Signed) -> bool:
        return message.is_genuine(self.genesis, self.validators)

    def add(self, message: Signed) -> None:
        """Keep a message that is known to be genuine."""
        latest = self.latest_round.get(message.validator, 0)
        self.latest_round[message.validator] = max(latest, message.round)
        if isinstance(message, Vote):
            self._add_vote(message)
        else:
            self._add_proposal(message)

    def _wants_vote(self, vote: Vote) -> bool:
        poll = self.poll(vote.round, vote.kind)
        earlier = [each.block for each in poll.by_validator.get(vote.validator, ())]
        if not earlier:
            return vote.block not in poll.winners
        return vote.block not in earlier and len(earlier) < VERSIONS

    def _offer_quorum(self, quorum: Quorum) -> None:
        poll = self.poll(quorum.certificate.round, quorum.kind)
        size = len(quorum.certificate.signatures)
        if quorum.block in poll.winners or not self.validators.quorum <= size:
            return
        if len(dict(quorum.certificate.signatures)) == size:
            votes = quorum.votes()
            if all(poll.holds(vote) or self.is_genuine(vote) for vote in votes):
                for vote in votes:
                    self.add(vote)

    def _offer_proposal(self, proposal: Proposal) -> None:
        block = proposal.outline.hash
        earlier = self.proposals.get(proposal.round, {})
        is_needed = block not in self.by_block and self.is_backed(block)
        has_room = block not in earlier and len(earlier) < VERSIONS
        if (is_needed or has_room) and self.is_genuine(proposal):
            self.add(proposal)

    def _add_vote(self, vote: Vote) -> None:
        poll = self.polls.setdefault((vote.round, vote.kind), Poll())
        alike = poll.by_block.setdefault(vote.block, {})
        if vote.validator in alike:
            return
        alike[vote.validator] = vote
        self.unlogged.append(vote)
        versions = poll.by_validator.setdefault(vote.validator, [])
        versions.append(vote)
        if len(versions) == 2:
            self.evidence.append(Evidence(*versions))
        if len(alike) == self.validators.quorum:
            poll.winners.append(vote.block)
            if vote.block is not None:
                self.backed[vote.kind][vote.round] = vote.block

    def _add_proposal(self, proposal: Proposal) -> None:
        block = proposal.outline.hash
        versions = self.proposals.setdefault(proposal.round, {})
        if block in versions:
            return
        versions[block] = proposal
        self.by_block.setdefault(block, proposal)
        if len(versions) == 2:
            self.evidence.append(Evidence(*versions.values()))
