"""The rounds of one height: Algorithm 1 of "The latest gossip on BFT consensus".

Buchman, Kwon and Milosevic, arXiv:1807.04938. Comments give its line numbers. The paper's step,
lockedValue and validValue are read from the tally, which holds this validator's own votes too.
So whatever restores the votes restores them, and a rule that must wait (for batches, or for
leave to sign) fires once it can.
"""

from langedu.consensus.application import Application, Verdict
from langedu.consensus.effects import Broadcast, Decide, Effect, Hold, Schedule, Timer, Wait
from langedu.consensus.messages import Proposal, Signed
from langedu.consensus.tally import Tally
from langedu.ledger.blocks import Outline
from langedu.ledger.signing import Signer
from langedu.ledger.spec import Timeouts
from langedu.ledger.votes import Vote, VoteKind

PREVOTE, PRECOMMIT = VoteKind.PREVOTE, VoteKind.PRECOMMIT


class Rounds:
    def __init__(
        self, signer: Signer, app: Application, timeouts: Timeouts, tally: Tally, peers: set[int]
    ) -> None:
        self.tally = tally
        self.round = 0
        self.decided = False
        self.interval_passed = False
        self._signer = signer
        self._app = app
        self._timeouts = timeouts
        self._peers = peers
        self._started: set[Wait] = set()
        self._expired: set[Wait] = set()
        self._held: set[bytes] = set()
        self._proposed: Proposal | None = None
        self._effects: list[Effect] = []

    def expire(self, timer: Timer) -> None:
        if timer.wait is Wait.BLOCK_INTERVAL:
            self.interval_passed = True
        elif timer.round == self.round:
            self._expired.add(timer.wait)

    def advance(self, may_sign: bool) -> list[Effect]:
        """Apply rules until none applies. The caller logs `tally.unlogged` before it sends."""
        while not self._decide():
            if not (self._change_round() or (may_sign and self._take_step())):
                self._start_timers()
                break
        effects, self._effects = self._effects, []
        return effects

    def _decide(self) -> bool:
        for round_, block in self.tally.backed[PRECOMMIT].items():  # 49
            if outline := self._valid_outline(block):  # 50
                certificate = self.tally.quorum(round_, PRECOMMIT, block).certificate
                self._effects.append(Decide(outline, certificate))  # 51
                self.decided = True
                return True
        return False

    def _change_round(self) -> bool:
        last_signed = self.tally.latest_round.get(self._signer.member, 0)
        target = max(self.round, last_signed, self.tally.round_reached())  # 55
        is_lost = self._may_hurry() and None in self.tally.poll(self.round, PRECOMMIT).winners
        if Wait.PRECOMMIT in self._expired or is_lost:  # 65
            target = max(target, self.round + 1)
        if target == self.round:
            return False
        self.round = target  # 12
        self._started.clear()
        self._expired.clear()
        return True

    def _take_step(self) -> bool:
        if self._has_voted(PREVOTE):
            return not self._has_voted(PRECOMMIT) and self._precommit()
        if self._has_voted(PRECOMMIT):
            # Peers gave back the precommit of a lost log, and still wait for its prevote.
            precommits = self.tally.poll(self.round, PRECOMMIT).by_validator[self._signer.member]
            return self._vote(PREVOTE, precommits[0].block)
        return self._propose() or self._prevote()

    def _propose(self) -> bool:
        is_due = self._proposer() == self._signer.member and self.interval_passed  # 14
        if not is_due or self.round in self.tally.proposals:
            return False
        valid_round, outline = self._valid_value() or (None, self._app.prepare())  # 15-18
        if valid_round is not None:
            self._effects.append(Broadcast(self.tally.quorum(valid_round, PREVOTE, outline.hash)))
        self._proposed = Proposal.sign(self._signer, self.round, valid_round, outline)
        self.tally.unlogged.append(self._proposed)
        return self._publish(self._proposed)  # 19

    def _prevote(self) -> bool:
        proposals = self.tally.proposals.get(self.round, {})
        for block, proposal in proposals.items():
            verdict = self._judge(block, proposal)
            if verdict is not Verdict.WAIT:
                return self._vote(PREVOTE, block if verdict is Verdict.ACCEPT else None)  # 24-32
        is_away = self._proposer() not in self._peers and self._proposer() != self._signer.member
        if Wait.PROPOSE in self._expired or (is_away and not proposals and self._may_hurry()):
            return self._vote(PREVOTE, None)  # 57
        return False

    def _judge(self, block: bytes, proposal: Proposal) -> Verdict:
        if proposal.valid_round is None:  # 22
            if proposal.outline.header.proposer != proposal.validator:
                return Verdict.REJECT
        elif self.tally.backed[PREVOTE].get(proposal.valid_round) != block:  # 28
            return Verdict.WAIT
        if not self._lock_allows(block, proposal.valid_round):
            return Verdict.REJECT
        return self._app.process(proposal.outline, fresh=proposal.valid_round is None)

    def _lock_allows(self, block: bytes, valid_round: int | None) -> bool:
        locks = [
            (vote.round, vote.block)
            for vote in self.tally.signed_by(self._signer.member)
            if isinstance(vote, Vote) and vote.kind is PRECOMMIT and vote.block is not None
        ]
        if not locks:
            return True
        locked_round, locked_block = max(locks)
        validators = self.tally.validators
        if validators.quorum == len(validators) and not self._valid_outline(locked_block):
            # The block went with a lost disk. Where every vote is needed, it can be final only
            # if all the others are locked on it too, and their locks are enough.
            return True
        is_outdated = valid_round is not None and locked_round <= valid_round  # 29
        return locked_block == block or is_outdated  # 23

    def _precommit(self) -> bool:
        block = self.tally.backed[PREVOTE].get(self.round)
        if block is not None and (outline := self._valid_outline(block)):  # 36
            if block not in self._held:
                self._held.add(block)
                self._effects.append(Hold(outline))
                proposal = self.tally.by_block[block]
                if proposal is not self._proposed:
                    self.tally.unlogged.append(proposal)
            return self._vote(PRECOMMIT, block)  # 38-40
        if None in self.tally.poll(self.round, PREVOTE).winners:  # 44
            return self._vote(PRECOMMIT, None)
        return Wait.PREVOTE in self._expired and self._vote(PRECOMMIT, None)  # 61

    def _valid_value(self) -> tuple[int, Outline] | None:
        """Lines 42-43, except that a polka counts even if it arrives after its round."""
        for round_, block in sorted(self.tally.backed[PREVOTE].items(), reverse=True):
            if round_ < self.round and (outline := self._valid_outline(block)):
                return round_, outline
        return None

    def _start_timers(self) -> None:
        if not self._has_voted(PREVOTE):
            if self.interval_passed:
                self._start_timer(Wait.PROPOSE, self._timeouts.propose_ms)  # 21
        elif not self._has_voted(PRECOMMIT) and self._has_turnout(PREVOTE):
            self._start_timer(Wait.PREVOTE, self._timeouts.vote_ms)  # 34
        if self._has_turnout(PRECOMMIT):
            self._start_timer(Wait.PRECOMMIT, self._timeouts.vote_ms)  # 47

    def _start_timer(self, wait: Wait, base_ms: int) -> None:
        if wait not in self._started:
            self._started.add(wait)
            delay_ms = base_ms + self.round * self._timeouts.per_round_ms
            timer = Timer(wait, self.tally.height, self.round)
            self._effects.append(Schedule(timer, min(delay_ms, self._timeouts.cap_ms)))

    def _may_hurry(self) -> bool:
        """Whether to skip a wait that looks hopeless. Safety never rests on a wait.

        Later rounds wait in full, so that missing links cannot stall every proposer, and rounds
        cannot spin while every block is refused.
        """
        return self.round < len(self.tally.validators) - 1

    def _valid_outline(self, block: bytes) -> Outline | None:
        outline = self.tally.outline(block)
        if outline and self._app.process(outline, fresh=False) is Verdict.ACCEPT:
            return outline
        return None

    def _proposer(self) -> int:
        return self.tally.validators.proposer(self.tally.height, self.round)

    def _has_voted(self, kind: VoteKind) -> bool:
        return self._signer.member in self.tally.poll(self.round, kind).by_validator

    def _has_turnout(self, kind: VoteKind) -> bool:
        return len(self.tally.poll(self.round, kind).by_validator) >= self.tally.validators.quorum

    def _vote(self, kind: VoteKind, block: bytes | None) -> bool:
        return self._publish(Vote.sign(self._signer, kind, self.tally.height, self.round, block))

    def _publish(self, message: Signed) -> bool:
        self.tally.add(message)
        if len(self.tally.validators) > 1:
            self._effects.append(Broadcast(message))
        return True
