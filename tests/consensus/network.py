"""A seeded network in virtual time, and the safety checks that run throughout."""

import heapq
import itertools
from collections import Counter
from random import Random

from langedu.consensus import Proposal
from langedu.consensus.messages import Inquiry, Quorum, Signed
from langedu.ledger.spec import Timeouts
from langedu.ledger.votes import Vote
from tests.consensus.fixtures import jobs_in, validator_set
from tests.consensus.nodes import Node

SYNC_MS = 250


class ForkError(AssertionError):
    pass


class DoubleSignatureError(AssertionError):
    pass


class StuckError(AssertionError):
    pass


class Checker:
    def __init__(self, network):
        self.network = network
        self.final = {}
        self.final_jobs = set()
        self.signed = {}

    def finalised(self, height, block):
        if height not in self.final:
            assert self.final_jobs.isdisjoint(jobs_in(block))
            self.final[height] = block
            self.final_jobs.update(jobs_in(block))
        elif self.final[height] != block:
            raise ForkError(f"two blocks are final at height {height}")

    def sent(self, node, message):
        if node.honest and isinstance(message, Signed) and message.validator == node.member:
            kind = message.kind if isinstance(message, Vote) else Proposal
            slot = (node.member, message.height, message.round, kind)
            if self.signed.setdefault(slot, message) != message:
                raise DoubleSignatureError(f"{self.signed[slot]} and then {message}")

    def resumed(self, node):
        """Where the others are no quorum, a lost signature that nobody holds was never made."""
        validators = self.network.validators(node.height)
        if validators.quorum == len(validators):
            held = set()
            for peer in self.network.nodes:
                held.update(peer.log or ())
                if peer.engine is not None and peer is not node:
                    (answer,) = peer.engine.received(node.member, Inquiry())
                    held.update(answer.message.signed)
            self.signed = {
                slot: message
                for slot, message in self.signed.items()
                if slot[0] != node.member or message in held
            }


class Network:
    """`members` validate from height 1, and `changes` maps later heights to their validators."""

    def __init__(self, members, seed=0, changes=None, kinds=None, timeouts=None):
        self.random = Random(seed)
        self.timeouts = timeouts or Timeouts()
        self.sets = {1: tuple(members), **(changes or {})}
        self.now = 0
        self.delay_ms = (1, 5)
        self.loss = 0.0
        self.drops = lambda sender, receiver, message: False
        self.syncing = True
        self.counts = Counter()
        self.checker = Checker(self)
        self.jobs = []
        self._events = []
        self._order = itertools.count()
        self._side = {}
        self._links = {}
        self.nodes = [
            kind(self, member)
            for member in sorted(set().union(*self.sets.values()))
            for kind in (kinds or {}).get(member, [Node])
        ]
        for node in self.nodes:
            node.start()
        self._sync()

    def __getitem__(self, member):
        return next(node for node in self.nodes if node.member == member)

    def validators(self, height):
        return validator_set(self.sets[max(start for start in self.sets if start <= height)])

    def after(self, delay_ms, action):
        heapq.heappush(self._events, (self.now + delay_ms, next(self._order), action))

    def run(self, duration_ms, until=lambda: False):
        end = self.now + duration_ms
        while not until():
            if not self._events or self._events[0][0] > end:
                self.now = end
                return False
            self.now, _, action = heapq.heappop(self._events)
            action()
        return True

    def submit(self, *nodes):
        """New work, which the first node has on disk and the rest are told of."""
        job = b"job %d" % len(self.jobs)
        self.jobs.append(job)
        nodes = nodes or self.nodes
        nodes[0].durable_jobs.add(job)
        for node in nodes:
            node.jobs.add(job)
            node.handle("work_arrived")

    def settle(self, within_ms=120_000):
        """Run until every running honest node has all the work final. Returns the time taken."""
        nodes = [node for node in self.nodes if node.honest and node.engine is not None]

        def is_settled():
            return all(
                len(node.final_jobs) == len(self.jobs) and not node.engine.recovering
                for node in nodes
            )

        start = self.now
        if not self.run(within_ms, is_settled):
            places = {n.member: (n.height, n.engine.round, n.engine.recovering) for n in nodes}
            raise StuckError(f"(height, round, recovering) of each node: {places}")
        return self.now - start

    def partition(self, *sides):
        """Split the nodes. Those on no side stay together, so no sides heals the network."""
        self._side = {node: number for number, side in enumerate(sides) for node in side}
        self.update_links()

    def peers_of(self, node):
        return [peer for peer in self.nodes if (node, peer) in self._links]

    def update_links(self):
        for pair in itertools.permutations(self.nodes, 2):
            node, peer = pair
            is_up = bool(node.engine and peer.engine) and node.member != peer.member
            is_up = is_up and self._side.get(node) == self._side.get(peer)
            if is_up and pair not in self._links:
                self._links[pair] = object()
                node.later(0, node.handle, "peer_connected", peer.member)
            elif not is_up and self._links.pop(pair, None):
                node.later(0, node.handle, "peer_disconnected", peer.member)

    def send(self, sender, member, message):
        self.checker.sent(sender, message)
        for receiver in self.nodes:
            if receiver.member == member and (sender, receiver) in self._links:
                self._transmit(sender, receiver, message)

    def _transmit(self, sender, receiver, message):
        if self.random.random() < self.loss or self.drops(sender, receiver, message):
            return
        link = self._links[sender, receiver]

        def deliver():
            if self._links.get((sender, receiver)) is link:
                receiver.handle("received", sender.member, message)

        self.after(self.random.randint(*self.delay_ms), deliver)

    def _sync(self):
        for node in self.nodes if self.syncing else ():
            if peers := [peer for peer in self.peers_of(node) if peer.honest]:
                node.sync_from(self.random.choice(peers))
        self.after(SYNC_MS, self._sync)


def step_of(message):
    """The (round, kind) that a message belongs to, with kind 0 for a proposal."""
    match message:
        case Proposal():
            return message.round, 0
        case Vote():
            return message.round, message.kind
        case Quorum():
            return message.certificate.round, message.kind
    return None, None
