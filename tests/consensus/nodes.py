"""Simulated nodes: a disk, an application and a driver around the production engine."""

from msgspec.structs import replace

from langedu.consensus import (
    Broadcast,
    Decide,
    Engine,
    Evidence,
    Hold,
    Proposal,
    Schedule,
    Send,
    Store,
    Verdict,
)
from langedu.consensus.messages import Resumed, Testimony
from langedu.ledger.encoding import ZERO_HASH
from langedu.ledger.votes import Vote, VoteKind
from tests.consensus.fixtures import GENESIS, WRONG_ROOT, jobs_in, outline, signer

CLOCK_SKEW_MS = 60_000
FETCH_MS = 100


class Node:
    honest = True

    def __init__(self, network, member):
        self.network = network
        self.member = member
        self.clock_offset_ms = 0
        self.engine = None
        self.life = 0
        self.effects_until_crash = None
        self.fetching = set()
        self.jobs = set()
        # These survive a crash.
        self.chain = []
        self.final_jobs = set()
        self.durable_jobs = set()
        self.log = []
        self.evidence = []

    @property
    def height(self):
        return len(self.chain) + 1

    def start(self):
        if self.engine is None:
            self.jobs = set(self.durable_jobs)
            self.fetching = set()
            self.engine = Engine(signer(self.member), self, self.network.timeouts, self.log)
            self._start_height()
            self.network.update_links()

    def crash(self):
        self.engine = self.effects_until_crash = None
        self.life += 1
        self.network.update_links()

    def lose_log(self, and_chain=False):
        self.crash()
        self.log = None
        if and_chain:
            self.chain, self.final_jobs = [], set()

    def handle(self, event, *arguments):
        if self.engine is not None:
            self._perform(getattr(self.engine, event)(*arguments))

    def later(self, delay_ms, action, *arguments):
        life = self.life
        self.network.after(delay_ms, lambda: self.life == life and action(*arguments))

    def set_may_vote(self, may_vote):
        if self.engine is not None:
            self.engine.may_vote = may_vote
            self.handle("recheck")

    def has_work(self):
        return not self.jobs <= self.final_jobs

    def prepare(self):
        jobs = sorted(self.jobs - self.final_jobs)
        return outline(self.height, self.member, jobs, self._tip(), self._clock())

    def process(self, block, fresh):
        header, jobs = block.header, set(jobs_in(block))
        if header.previous != self._tip() or header.state_root != ZERO_HASH:
            return Verdict.REJECT
        if jobs & self.final_jobs or (
            fresh and abs(header.time_ms - self._clock()) > CLOCK_SKEW_MS
        ):
            return Verdict.REJECT
        for job in sorted(jobs - self.jobs - self.fetching):
            self.fetching.add(job)
            self.later(FETCH_MS, self._fetch, job)
        return Verdict.ACCEPT if jobs <= self.jobs else Verdict.WAIT

    def sync_from(self, peer):
        """Block sync: take the final blocks that a peer has and this node lacks."""
        blocks = peer.chain[len(self.chain) :]
        if blocks and self.engine is not None:
            for block, certificate in blocks:
                self._apply(block, certificate)
            self._start_height()

    def send(self, peer, message):
        self.network.send(self, peer, message)

    def _clock(self):
        return self.network.now + self.clock_offset_ms

    def _tip(self):
        return self.chain[-1][0].hash if self.chain else ZERO_HASH

    def _fetch(self, job):
        if any(job in peer.jobs for peer in self.network.peers_of(self)):
            self.jobs.add(job)
            self.handle("recheck")
        elif job not in self.final_jobs:
            self.later(FETCH_MS, self._fetch, job)

    def _start_height(self):
        self.handle("start_height", self.height, self.network.validators(self.height))

    def _apply(self, block, certificate):
        validators = self.network.validators(self.height)
        certificate.check(GENESIS, validators, self.height, block.hash)
        self.network.checker.finalised(self.height, block)
        self.chain.append((block, certificate))
        self.final_jobs.update(jobs_in(block))

    def _store(self, store):
        assert {entry.height for entry in store.entries} == {store.height}
        kept = [entry for entry in self.log or () if entry.height >= store.height]
        assert all(entry.height == store.height for entry in kept)
        self.log = [*kept, *store.entries]
        if isinstance(store.entries[0], Resumed):
            self.network.checker.resumed(self)

    def _perform(self, effects):
        for effect in effects:
            if self.effects_until_crash is not None:
                self.effects_until_crash -= 1
                if self.effects_until_crash < 0:
                    self.crash()
                    return
            self.network.counts[type(effect)] += 1
            match effect:
                case Store():
                    self._store(effect)
                case Hold(block):
                    assert self.jobs.issuperset(jobs_in(block))
                    self.durable_jobs.update(jobs_in(block))
                case Send(peer, message):
                    self.send(peer, message)
                case Broadcast(message):
                    for peer in self.network.validators(self.height).ids:
                        self.send(peer, message)
                case Schedule(timer, delay_ms):
                    self.later(delay_ms, self.handle, "timer_fired", timer)
                case Evidence():
                    self.evidence.append(effect)
                case Decide(block, certificate):
                    assert effect is effects[-1]
                    assert self.process(block, fresh=False) is Verdict.ACCEPT
                    self._apply(block, certificate)
                    self._start_height()


class Twin(Node):
    """One of two nodes that run honest code under the same key."""

    honest = False


class Equivocator(Node):
    """Tells each peer something else, backs what each has voted for, and lies about its tip."""

    honest = False

    def handle(self, event, *arguments):
        if event == "received" and self.engine is not None:
            peer, vote = arguments
            is_honest_vote = isinstance(vote, Vote) and self.network[peer].honest
            if is_honest_vote and self._chance(0.7):
                for kind in VoteKind:
                    echo = Vote.sign(signer(self.member), kind, vote.height, vote.round, vote.block)
                    super().send(peer, echo)
        super().handle(event, *arguments)

    def send(self, peer, message):
        key = signer(self.member)
        if self._chance(0.5):
            match message:
                case Proposal(validator=self.member):
                    root = WRONG_ROOT if self._chance(0.2) else ZERO_HASH
                    block = outline(self.height, self.member, (), self._tip(), peer, root)
                    message = Proposal.sign(key, message.round, None, block)
                case Vote(validator=self.member):
                    round_ = message.round + (10**9 if self._chance(0.2) else 0)
                    message = Vote.sign(key, message.kind, message.height, round_, None)
                case Testimony():
                    message = replace(message, height=0 if self._chance(0.5) else 10**9, signed=())
                case _:
                    return
        super().send(peer, message)

    def _chance(self, probability):
        return self.network.random.random() < probability
