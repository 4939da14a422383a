from types import SimpleNamespace

from langedu.ledger.members import ValidatorSet
from langedu.network.messages import Blocks
from langedu.network.sync import Sync

VALIDATORS = ValidatorSet([(1, b"")])


def follower():
    def accept_block(data):
        replica.height = int(data)

    replica = SimpleNamespace(
        height=0, votes=False, is_light=False, accept_block=accept_block, owed=lambda *_: []
    )
    return Sync(replica, lambda *_: None)


async def test_a_distant_node_counts_as_caught_up_although_a_busy_chain_has_moved_on():
    sync = follower()
    sync.heard(1, 1)
    assert not sync.is_caught_up(2, VALIDATORS)
    sync.heard(1, 2)
    sync.received(1, Blocks([b"1"]))
    assert sync.is_caught_up(2, VALIDATORS)
    sync.stop()


async def test_a_node_with_far_to_go_does_not():
    sync = follower()
    sync.heard(1, 100)
    sync.received(1, Blocks([b"64"]))
    assert not sync.is_caught_up(2, VALIDATORS)
    sync.stop()
