"""One seed's run: faults at random, then healing, after which all work must become final."""

from random import Random

from langedu.consensus.messages import Quorum
from langedu.ledger.spec import Timeouts
from langedu.ledger.votes import VoteKind
from tests.consensus.fixtures import memoised_signatures
from tests.consensus.network import Network, step_of
from tests.consensus.nodes import Equivocator, Twin

TIMEOUTS = Timeouts(propose_ms=300, vote_ms=100, per_round_ms=50, cap_ms=2_000, gossip_ms=300)
FAULTS = 24


def simulate(seed):
    with memoised_signatures():
        chaos = Chaos(seed)
        for _ in range(FAULTS):
            chaos.strike()
        chaos.heal()
    return chaos.network


class Chaos:
    def __init__(self, seed):
        self.random = random = Random(seed)
        size = random.choice([1, 2, 3, 4, 4, 4, 4, 4, 5, 6, 7])
        members = tuple(range(1, size + 1))
        changes = {}
        if size > 1 and random.random() < 0.3:
            grown = (*members, size + 1)
            leaver = random.choice(grown)
            first = random.randint(2, 4)
            changes = {first: grown, first + 2: tuple(m for m in grown if m != leaver)}
        tolerated = (size - 1) // 3
        faulty = random.sample(members, random.choice([0, tolerated, random.randint(0, tolerated)]))
        kinds = {member: random.choice([[Twin, Twin], [Equivocator]]) for member in faulty}
        self.network = Network(members, seed, changes, kinds, TIMEOUTS)
        self.honest = [node for node in self.network.nodes if node.honest]
        # Nothing forwards work here, so it starts at nodes that can always propose it.
        lasting = set(members).intersection(*changes.values())
        self.writers = [node for node in self.honest if node.member in lasting]
        self.may_lose_logs = size > 1 and (not faulty or len(faulty) < tolerated)

    def strike(self):
        faults = [self.split, self.degrade, self.censor, self.crash, self.restart, self.forget]
        self.random.choices([*faults, self.pause], weights=[3, 2, 4, 3, 4, 1, 1])[0]()
        if self.random.random() < 0.6:
            others = [node for node in self.network.nodes if self.random.random() < 0.5]
            self.network.submit(self.random.choice(self.writers), *others)
        self.network.run(self.random.randint(0, 700))

    def split(self):
        share = self.random.choice([0, 0.25, 0.5])
        self.network.partition([n for n in self.network.nodes if self.random.random() < share])

    def degrade(self):
        self.network.loss = self.random.choice([0, 0, 0.1, 0.4])
        self.network.delay_ms = (1, self.random.choice([5, 50, 500]))

    def censor(self):
        """Hide each round's proposal from one node, and one node's votes from most others.

        Independent losses seldom leave one node decided while the rest move on, or locks that
        differ. This often does.
        """
        nodes = self.network.nodes
        plans = {}

        def drops(_sender, receiver, message):
            round_, kind = step_of(message)
            if kind is None or isinstance(message, Quorum):
                return kind is not None
            if (step := (message.height, round_, kind)) not in plans:
                count = 1 if kind < VoteKind.PRECOMMIT else len(nodes) - 1
                plans[step] = self.random.sample(nodes, count), self.random.choice(nodes).member
            deprived, voter = plans[step]
            return receiver in deprived and (kind == 0 or message.validator == voter)

        self.network.drops = drops
        if self.random.random() < 0.6:
            self.network.loss, self.network.delay_ms, self.network.syncing = 0, (1, 5), False
            self.network.partition()
            self.restart()
            self.network.submit(*self.writers)
            self.network.run(1_000)
        self.network.syncing = self.random.random() < 0.5

    def crash(self):
        node = self.random.choice(self.network.nodes)
        node.effects_until_crash = self.random.randint(0, 12)
        if self.random.random() < 0.6:
            self.network.after(self.random.randint(50, 600), node.start)

    def restart(self):
        for node in self.network.nodes:
            node.start()

    def forget(self):
        if self.may_lose_logs and all(node.log is not None for node in self.honest):
            node = self.random.choice(self.honest)
            is_copied = any(peer.height >= node.height for peer in self.honest if peer is not node)
            node.lose_log(and_chain=is_copied and self.random.random() < 0.5)
            node.start()

    def pause(self):
        node = self.random.choice(self.honest)
        node.set_may_vote(False)
        node.later(self.random.randint(0, 1_000), node.set_may_vote, True)

    def heal(self):
        network = self.network
        network.loss, network.delay_ms, network.syncing = 0, (1, 20), True
        network.drops = lambda *_: False
        network.partition()
        for node in network.nodes:
            node.effects_until_crash = None
            node.start()
        network.run(600)
        for node in network.nodes:
            if not node.honest and self.random.random() < 0.5:
                node.crash()
        network.submit(*self.writers)
        network.settle()
