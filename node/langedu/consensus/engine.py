"""One validator, across heights: when it wakes, when it may sign, and what it logs."""

from collections import Counter
from collections.abc import Sequence

from langedu.consensus import gossip
from langedu.consensus.application import Application
from langedu.consensus.effects import Broadcast, Effect, Hold, Schedule, Send, Store, Timer, Wait
from langedu.consensus.messages import (
    Inquiry,
    LogEntry,
    Message,
    Proposal,
    Quorum,
    Resumed,
    Signed,
    Summary,
    Testimony,
)
from langedu.consensus.recovery import Recovery
from langedu.consensus.rounds import Rounds
from langedu.consensus.tally import Tally
from langedu.ledger.members import ValidatorSet
from langedu.ledger.signing import Signer
from langedu.ledger.spec import Timeouts

ANSWERS_PER_GOSSIP = 3
"""How many of one peer's summaries are answered in each gossip period."""


class Engine:
    """Each method takes one event and returns the effects to perform, in order.

    `log` is what earlier `Store` effects wrote, or None if that was lost. A `peer` is the member
    id that the link has authenticated.
    """

    def __init__(
        self, signer: Signer, app: Application, timeouts: Timeouts, log: Sequence[LogEntry] | None
    ) -> None:
        self.may_vote = True
        """While this is clear the node signs nothing. Call `recheck` after setting it."""
        self._signer = signer
        self._app = app
        self._timeouts = timeouts
        self._recovery = Recovery(signer.member) if log is None else None
        self._log = list(log or ())
        # The log forgets lower heights, so a chain that was rolled back must first catch up.
        self._lowest_safe_height = max((entry.height for entry in self._log), default=0)
        self._peers: set[int] = set()
        self._height = 0
        self._rounds: Rounds | None = None
        self._early = gossip.EarlyMessages()
        self._awake = False
        self._gossip_due = False
        self._answers: Counter[int] = Counter()

    @property
    def round(self) -> int:
        return self._rounds.round if self._rounds else 0

    @property
    def recovering(self) -> bool:
        """Whether this validator is waiting on the others because its vote log was lost."""
        return bool(self._recovery and self._rounds and len(self._rounds.tally.validators) > 1)

    def start_height(self, height: int, validators: ValidatorSet) -> list[Effect]:
        """Begin to decide block `height`: at start-up, and whenever the chain has grown."""
        if height <= self._height:
            raise ValueError(f"height {height} was started after height {self._height}")
        early, self._early = self._early, gossip.EarlyMessages()
        self._height, self._rounds = height, None
        self._awake = self._gossip_due = False
        self._answers.clear()
        if validators.keys.get(self._signer.member) != bytes(self._signer.key.verify_key):
            return []
        tally = Tally(self._signer.genesis, height, validators)
        self._rounds = Rounds(self._signer, self._app, self._timeouts, tally, self._peers)
        self._replay(tally)
        effects: list[Effect] = [
            Schedule(Timer(Wait.BLOCK_INTERVAL, height), self._timeouts.block_interval_ms)
        ]
        for peer, message in early:
            if message.height == height and peer in validators:
                effects += self._take(self._rounds, peer, message)
        return self._settle(effects)

    def work_arrived(self) -> list[Effect]:
        return [] if self._awake else self._settle([])

    def recheck(self) -> list[Effect]:
        """Awaited batches have come, or `may_vote` was set."""
        return self._settle([])

    def received(self, peer: int, message: Message) -> list[Effect]:
        rounds = self._rounds
        if isinstance(message, Inquiry):
            return self._testify(peer)
        if rounds is None or peer not in rounds.tally.validators or peer == self._signer.member:
            return []
        if isinstance(message, Testimony):
            if self._recovery:
                self._recovery.hear(peer, message)
            return self._settle([])
        if message.height == self._height + 1:
            self._early.keep(peer, message)
        if message.height != self._height or rounds.decided:
            return []
        return self._settle(self._take(rounds, peer, message))

    def timer_fired(self, timer: Timer) -> list[Effect]:
        if self._rounds is None or self._rounds.decided or timer.height != self._height:
            return []
        if timer.wait is not Wait.GOSSIP:
            self._rounds.expire(timer)
            return self._settle([])
        self._gossip_due = False
        self._answers.clear()
        return self._settle([Broadcast(message) for message in self._requests(self._rounds)])

    def peer_connected(self, peer: int) -> list[Effect]:
        self._peers.add(peer)
        if self._rounds is None or peer not in self._rounds.tally.validators:
            return []
        return [Send(peer, request) for request in self._requests(self._rounds)]

    def peer_disconnected(self, peer: int) -> list[Effect]:
        self._peers.discard(peer)
        return self._settle([])

    def _replay(self, tally: Tally) -> None:
        for entry in self._log:
            if not isinstance(entry, Resumed) and entry.height == tally.height:
                tally.add(entry)
        tally.unlogged.clear()
        tally.evidence.clear()
        for entry in self._log:
            if isinstance(entry, Resumed):
                _adopt(tally, entry)
        # What was adopted can reach one height past the entry that holds it.
        self._log = [entry for entry in self._log if entry.height >= tally.height]

    def _take(self, rounds: Rounds, peer: int, message: Signed | Quorum | Summary) -> list[Effect]:
        if not isinstance(message, Summary):
            rounds.tally.offer(message, rounds.round)
            return []
        self._answers[peer] += 1
        if self._answers[peer] > ANSWERS_PER_GOSSIP:
            return []
        answer = list(gossip.lacking(rounds.tally, rounds.round, message))
        if not self._awake:
            self._awake = True
            answer.append(gossip.summarise(rounds.tally, rounds.round))
        return [Send(peer, each) for each in answer]

    def _requests(self, rounds: Rounds) -> list[Message]:
        requests: list[Message] = []
        if self._recovery and self._recovery.silent_through is None:
            requests.append(Inquiry())
        if self._awake and not rounds.decided:
            requests.append(gossip.summarise(rounds.tally, rounds.round))
        return requests

    def _testify(self, peer: int) -> list[Effect]:
        if not self._height:
            return []
        signed = list(self._rounds.tally.signed_by(peer)) if self._rounds else []
        for _, message in self._early:
            if isinstance(message, Signed) and message.validator == peer:
                signed.append(message)
        return [Send(peer, Testimony(self._height, self._has_log(), tuple(signed)))]

    def _settle(self, effects: list[Effect]) -> list[Effect]:
        """Run the rules, and put all that they signed into one `Store` ahead of every send."""
        rounds = self._rounds
        if rounds is None or rounds.decided:
            return effects
        tally = rounds.tally
        entries = self._recover(rounds)
        has_log = self._has_log()
        self._awake = self._awake or self._has_cause_to_wake(tally)
        ruled = rounds.advance(may_sign=has_log and self.may_vote) if self._awake else []
        needs_gossip = (self._awake or self._recovery) and len(tally.validators) > 1
        if needs_gossip and not self._gossip_due and not rounds.decided:
            self._gossip_due = True
            effects.append(Schedule(Timer(Wait.GOSSIP, self._height), self._timeouts.gossip_ms))
        effects += tally.evidence
        tally.evidence.clear()
        # Others' votes are logged with the next write, and before they are passed on. They
        # justify this node's lock and round to its peers, and let a peer recover a lost log.
        has_signed = any(each.validator == self._signer.member for each in tally.unlogged)
        if has_log and (entries or has_signed or any(isinstance(e, Send) for e in effects)):
            entries += tally.unlogged
            tally.unlogged.clear()
        return [
            *(effect for effect in ruled if isinstance(effect, Hold)),
            *([Store(tuple(entries))] if entries else []),
            *effects,
            *(effect for effect in ruled if not isinstance(effect, Hold)),
        ]

    def _has_log(self) -> bool:
        return self._recovery is None and self._height >= self._lowest_safe_height

    def _has_cause_to_wake(self, tally: Tally) -> bool:
        wants_empty_blocks = self._recovery and self._recovery.silent_through is not None
        if tally.latest_round or wants_empty_blocks:
            return True
        return self.may_vote and self._app.has_work()

    def _recover(self, rounds: Rounds) -> list[LogEntry]:
        if self._recovery is None or not self.may_vote:
            return []
        validators = rounds.tally.validators
        # A founder that syncs from the start is alone in its old sets. It must not take that
        # for a recovery, so a lone validator resumes only when it has a block to make.
        if len(validators) == 1 and not (rounds.interval_passed and self._app.has_work()):
            return []
        resumed = self._recovery.conclude(self._height, validators)
        if resumed is None:
            return []
        self._recovery = None
        self._log.append(resumed)
        _adopt(rounds.tally, resumed)
        return [resumed]


def _adopt(tally: Tally, resumed: Resumed) -> None:
    for message in resumed.adopted:
        if message.height == tally.height and tally.is_genuine(message):
            tally.add(message)
            if isinstance(message, Proposal):
                tally.unlogged.append(message)
