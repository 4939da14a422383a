"""`kill -9` of one validator, of two and of all, while the others are written to."""

import pytest

from langedu_devnet.chaos.journal import Learner
from langedu_devnet.chaos.promises import broken_promises
from langedu_devnet.chaos.run import evidence_at_rest
from tests.harness import eventually, post, running, statement


class Town:
    def __init__(self, devnet):
        self.devnet = devnet
        self.clients = {node.name: node.client() for node in devnet.nodes}
        self.learners = {name: Learner(f"child-of-{name}", name) for name in self.clients}

    def write(self):
        """Through every living node, without waiting for anything to become final."""
        for _ in range(5):
            for node in self.devnet.running():
                learner = self.learners[node.name]
                statements = [
                    statement(actor={"mbox": f"mailto:{learner.mail}"}) for _ in range(20)
                ]
                learner.sent.update(post(self.clients[node.name], statements))
                learner.acknowledged = learner.sent

    def kill(self, *names):
        self.write()
        self.devnet.stop(*names, kill=True)

    def check(self):
        learners = list(self.learners.values())
        nodes = evidence_at_rest(self.devnet, learners)
        assert list(broken_promises(learners, nodes)) == []
        for name, learner in self.learners.items():
            assert nodes[name].opened == dict.fromkeys(learner.acknowledged, 1)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with running(tmp_path_factory.mktemp("town")) as devnet:
        yield Town(devnet)


def test_with_one_killed_the_chain_goes_on_and_it_catches_up(town):
    town.kill("venue")
    for _ in range(5):
        town.write()
        height = town.devnet.settle()["school"].height
    town.devnet.start("venue")
    eventually(lambda: town.clients["venue"].status().height >= height)
    town.check()


def test_with_two_killed_writes_are_acknowledged_and_final_once_when_they_return(town):
    school = town.clients["school"]
    town.kill("venue", "community")
    eventually(lambda: "2 of 4 validators reachable, 3 needed" in school.status().problems)
    town.write()
    assert school.status().pending >= 100
    assert len(school.records(town.learners["school"].mail, start=0).records) >= 100
    town.devnet.start("venue", "community")
    town.check()


def test_with_all_killed_nothing_acknowledged_is_lost(town):
    town.kill(*town.clients)
    town.devnet.up()
    town.check()
