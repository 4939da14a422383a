"""Catching up from peers that lie, withhold or stand still."""

import asyncio
import signal

import pytest
from msgspec.structs import replace

from langedu.ledger.entries import commitment_of
from langedu.ledger.spec import Founder
from langedu.network import messages
from tests.harness import eventually, post, running, statement, verify
from tests.system.rogue import rogue, soon


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """One validator, and two members that keep every block."""
    followers = (
        Founder("venue", "venue", validator=False),
        Founder("travel", "travel", validator=False),
    )
    members = (Founder("school", "school"), *followers)
    with running(tmp_path_factory.mktemp("devnet"), members=members) as devnet:
        yield devnet


def claiming_a_huge_height(node):
    status = node.statuses.own
    node.statuses.own = lambda: replace(status(), height=2**40)
    node._server._blocks = lambda first, only: messages.Blocks([])


def repeating_the_first_block(node):
    blocks = node._server._blocks
    claiming_a_huge_height(node)
    node._server._blocks = lambda first, only: messages.Blocks(blocks(1, only).blocks[:1])


def changing_blocks(change):
    def corrupt(node):
        block = node.chain.block
        node.chain.block = lambda height, only=None: change(block(height, only))

    return corrupt


def forged(block):
    return replace(block, header=replace(block.header, time_ms=block.header.time_ms + 1))


def withholding_bodies(node):
    def detached(block):
        batches = (
            replace(b, entries=list(map(commitment_of, b.entries))) for b in block.activities
        )
        return replace(block, activities=tuple(batches))

    changing_blocks(detached)(node)
    node._server._bodies = lambda positions, with_paths: messages.Bodies([])


@pytest.mark.parametrize(
    ("corrupt", "symptom"),
    [
        (claiming_a_huge_height, "catching up"),
        (repeating_the_first_block, "catching up"),
        (changing_blocks(forged), "is no validator who signed"),
        (withholding_bodies, "fetching bodies"),
    ],
    ids=["huge height", "old block", "forged block", "withheld body"],
)
async def test_sync_finishes_from_the_others(network, corrupt, symptom):
    network.start("school", "venue")
    network.stop("travel")
    post(network["school"].client(), [statement() for _ in range(50)])
    network.settle()
    network.stop("school", "venue")
    travel = network["travel"]
    async with rogue(network["venue"], corrupt):
        await asyncio.to_thread(network.start, "travel")
        await soon(
            lambda: symptom in f"{travel.client().status().problems} {travel.log.read_text()}"
        )
        await asyncio.to_thread(network.start, "school")
        await asyncio.to_thread(network.settle)
        await soon(lambda: not any("bodies" in each for each in travel.client().status().problems))
    report = verify(travel)
    assert report["header_hash"] == network["school"].client().status().header_hash


def test_a_frozen_validator_holds_up_nobody_and_catches_up(devnet):
    school = devnet["school"].client()
    devnet.signal("venue", signal.SIGSTOP)
    for _ in range(6):
        post(school, [statement(result={"response": "x" * 10_000}) for _ in range(200)])
        school.wait_until_final()
    eventually(lambda: school.status().peers == 2)
    devnet.signal("venue", signal.SIGCONT)
    eventually(lambda: school.status().peers == 3)
    assert {status.entries for status in devnet.settle().values()} == {1_201}


def test_work_that_one_node_knows_becomes_final_and_then_no_block_follows(devnet):
    assert {status.height for status in devnet.settle().values()} == {0}
    post(devnet["community"].client(), statement())
    height = devnet.settle()["school"].height
    # Restarting makes every node greet the others again, and outlasts every timeout.
    devnet.stop("venue")
    devnet.up()
    assert {status.height for status in devnet.settle().values()} == {height}
