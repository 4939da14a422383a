"""Whole networks in the simulator. At height 1, member 2 proposes first, then 3."""

from itertools import pairwise

import pytest

from langedu.consensus import Broadcast, Hold, Send, Store
from langedu.consensus.rounds import Rounds
from langedu.errors import InvalidError
from langedu.ledger.members import ValidatorSet
from langedu.ledger.spec import Timeouts
from langedu.ledger.votes import Vote, VoteKind
from tests.consensus.chaos import simulate
from tests.consensus.fixtures import WRONG_ROOT, outline
from tests.consensus.network import ForkError, Network, step_of
from tests.consensus.nodes import Node, Twin

PREVOTE, PRECOMMIT = VoteKind
FOUR = (1, 2, 3, 4)
HOUR_MS = 3_600_000


def quiet(members=FOUR, **options):
    network = Network(members, **options)
    network.run(1_000)
    return network


def own_votes(node, kind):
    votes = [entry for entry in node.log if isinstance(entry, Vote) and entry.kind is kind]
    return [vote for vote in votes if vote.validator == node.member]


def locks(node):
    return [vote.block for vote in own_votes(node, PRECOMMIT) if vote.block]


def hide_polkas(network, sees):
    """Of each round in `sees`, let only the member that it names see a polka.

    The others get one prevote for the block and one for nil, from the member left out of it.
    """

    def drops(sender, receiver, message):
        round_, kind = step_of(message)
        if round_ not in sees:
            return kind is not None
        witness, left_out = sees[round_]
        if kind == 0:
            return receiver.member in (left_out, *(sees[r][0] for r in range(round_)))
        if kind == PREVOTE and receiver.member != witness:
            is_relayed = not isinstance(message, Vote) or message.validator != sender.member
            return is_relayed or (sender.member == witness and receiver.member != left_out)
        return False

    network.drops = drops


def heal(network):
    network.drops = lambda *_: False
    network.partition()


@pytest.mark.parametrize("seed", range(100))
def test_random_faults_leave_one_chain_with_all_the_work(seed):
    network = simulate(seed)
    assert network.checker.final_jobs == set(network.jobs)


@pytest.mark.parametrize(
    ("owner", "name", "bug"),
    [
        (ValidatorSet, "quorum", property(lambda self: 2 * self.tolerated + 1)),
        (Rounds, "_lock_allows", lambda *_: True),
    ],
    ids=["quorum", "lock"],
)
def test_the_simulator_catches_a_planted_bug(monkeypatch, owner, name, bug):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(ForkError):
        for seed in range(500):
            simulate(seed)


def test_twins_cause_no_fork_and_leave_evidence():
    network = quiet(kinds={2: [Twin, Twin]})
    one, twin, other_twin, three, four = network.nodes
    network.partition([one, twin])
    network.submit(one, twin)
    network.submit(three, other_twin, four)
    network.syncing = False
    network.drops = lambda _sender, _receiver, message: step_of(message)[1] == PRECOMMIT
    network.run(1_000)
    network.partition([four, twin])
    network.run(1_000)
    heal(network)
    network.syncing = True
    network.settle()
    proofs = [proof for proof in one.evidence if isinstance(proof.first, Vote)]
    assert proofs
    assert all(p.first.validator == 2 and p.first.block != p.second.block for p in proofs)


@pytest.mark.parametrize("size", [5, 6])
def test_neither_half_of_a_split_network_commits(size):
    network = quiet(range(1, size + 1))
    network.partition(network.nodes[:3])
    network.submit()
    network.run(30_000)
    assert not network.checker.final
    heal(network)
    assert network.settle() < 5_000


def test_the_others_are_unstuck_when_only_one_sees_a_polka():
    network = quiet()
    hide_polkas(network, {0: (1, 4)})
    network.submit()
    network.run(10_000)
    assert [bool(locks(node)) for node in network.nodes] == [True, False, False, False]
    heal(network)
    assert network.settle() < 5_000


@pytest.mark.parametrize("dead", FOUR)
def test_progress_resumes_after_different_locks_and_a_death(dead):
    network = quiet()
    hide_polkas(network, {0: (1, 4), 1: (4, 1)})
    network.submit()
    network.run(20_000)
    assert locks(network[1]) and locks(network[4]) and locks(network[1]) != locks(network[4])
    assert not network.checker.final
    for node in network.nodes:
        node.crash()
        if node.member != dead:
            node.start()
    network.submit(*(node for node in network.nodes if node.engine))
    heal(network)
    assert network.settle() < 20_000


@pytest.mark.parametrize("member", [1, 2])
@pytest.mark.parametrize("effects", range(10))
def test_a_crash_between_any_two_effects_signs_nothing_twice(member, effects):
    network = quiet()
    network[4].crash()
    network[member].effects_until_crash = effects
    network.submit(network[3], network[1], network[2])
    assert network.run(5_000, until=lambda: network[member].engine is None) or effects > 6
    network[member].effects_until_crash = None
    network[member].start()
    assert network.settle() < 10_000


def test_a_bad_block_is_refused_and_the_next_proposer_succeeds():
    network = quiet()
    network[2].prepare = lambda: outline(1, 2, state_root=WRONG_ROOT)
    network.submit()
    network.settle()
    assert network.checker.final[1].header.proposer == 3


@pytest.mark.parametrize("member", FOUR)
def test_work_known_to_one_node_becomes_final(member):
    network = quiet()
    network.submit(network[member])
    assert network.settle() < 3_000


def test_an_idle_hour_has_no_block_message_or_timer():
    network = quiet()
    network.submit()
    network.settle()
    network.run(1_000)
    network.syncing = False
    network.counts.clear()
    network.run(HOUR_MS)
    assert not network.counts and len(network.checker.final) == 1


def test_work_after_a_quiet_spell_takes_three_message_delays():
    network = quiet()
    network.counts.clear()
    network.submit()
    assert network.settle() <= 3 * network.delay_ms[1]
    assert (network.counts[Broadcast], network.counts[Send]) == (1 + 2 * 4, 0)
    assert network.counts[Store] <= 2 * 4 and network.counts[Hold] == 4


def test_blocks_under_load_keep_the_block_interval():
    network = quiet()
    for _ in range(200):
        network.submit()
        network.run(10)
    times = [block.header.time_ms for block in network.checker.final.values()]
    assert len(times) > 15
    assert all(100 <= later - earlier < 130 for earlier, later in pairwise(times))


def test_work_that_one_proposer_leaves_out_becomes_final():
    class Censor(Node):
        def prepare(self):
            return outline(self.height, self.member, (), self._tip(), self._clock())

    network = quiet(kinds={2: [Censor]})
    network.submit()
    network.settle()
    assert [len(block.submissions) for block in network.checker.final.values()] == [0, 1]


def test_a_block_locked_hours_ago_is_final_seconds_after_the_quorum_returns():
    network = quiet(timeouts=Timeouts(gossip_ms=2_000))
    hide_polkas(network, {0: (1, 4)})
    network.submit()
    network.run(10_000)
    (locked,) = locks(network[1])
    for member in (2, 3, 4):
        network[member].crash()
    network.syncing = False
    network.run(3 * HOUR_MS)
    heal(network)
    network.syncing = True
    network[2].start()
    network[3].start()
    assert network.settle() < 15_000
    assert network.checker.final[1].hash == locked


def test_one_dead_validator_costs_little():
    network = quiet()
    network[4].crash()
    for _ in range(8):
        network.run(200)
        network.submit()
        assert network.settle() < 50


def test_the_validator_set_changes_under_load():
    network = quiet(changes={4: (1, 2, 3, 4, 5), 8: (2, 3, 4, 5)})
    while len(network.checker.final) < 12:
        network.submit(*network.nodes[1:])
        network.run(50)
    network[2].crash()
    network.submit(*network.nodes[2:])
    network.settle()
    _, certificate = network[1].chain[-1]
    assert [member for member, _ in certificate.signatures] == [3, 4, 5]


def test_an_empty_validator_set_is_refused():
    with pytest.raises(InvalidError, match="at least one validator"):
        ValidatorSet([])


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("and_chain", [False, True])
def test_a_validator_that_lost_its_log_comes_back(size, and_chain):
    network = quiet(range(1, size + 1))
    network.submit()
    network.settle()
    network[1].lose_log(and_chain and size > 1)
    network[1].start()
    assert network[1].engine.recovering == (size > 1)
    network.settle()
    assert len(network.checker.final) == (3 if size > 3 else 1)
    for node in network.nodes[network.validators(1).quorum :]:
        node.crash()
    network.submit()
    assert network.settle() < 2_000


def test_a_network_restored_without_any_log_comes_back():
    network = quiet()
    for node in network.nodes:
        node.lose_log()
    for node in network.nodes:
        node.start()
    network.submit()
    assert network.settle() < 10_000


def test_a_restarted_lone_validator_waits_for_nobody():
    network = quiet([1])
    network[1].effects_until_crash = 2
    network.submit()
    assert network[1].engine is None and not network[1].chain
    network[1].start()
    assert len(network[1].chain) == 1


def test_a_node_whose_clock_is_an_hour_wrong_follows_and_stops_nobody():
    network = quiet()
    network.syncing = False
    network[2].clock_offset_ms = HOUR_MS
    for _ in range(6):
        network.submit()
        assert network.settle() < 500
    assert all(block.header.proposer != 2 for block in network.checker.final.values())
