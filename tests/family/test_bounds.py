"""What one block can make a node do is bounded."""

from types import SimpleNamespace

import pytest

from langedu.evm import consent, membership
from langedu.evm.machine import Machine
from langedu.ledger.entries import new_folder
from langedu.network.messages import GetConfirmation
from langedu.runtime.confirmations import Confirmations
from langedu.runtime.verify import verify
from langedu.store import backlog
from langedu.store.folders import Reader
from tests.evm.chain import FAMILY, LIBRARY, PARENT, SCHOOL, START, STRANGER, VENUE
from tests.family.chains import Chains

CHILD = consent.new_learner(PARENT.account)


@pytest.fixture
def network(tmp_path):
    return Chains(tmp_path)


@pytest.fixture
def reads(monkeypatch):
    """The calls to Consent that nodes make outside transactions."""
    calls, view = [], Machine.view

    def watched(*arguments):
        def read(call):
            if call.to == consent.erase_learner(CHILD).to:
                calls.append(call)
            return view(*arguments)(call)

        return read

    monkeypatch.setattr(Machine, "view", watched)
    return calls


def enact(network, call, number):
    network.block((SCHOOL, call), *((each, membership.vote(number)) for each in (FAMILY, VENUE)))


def test_a_changed_learner_is_read_once_and_time_and_members_read_nothing(network, reads):
    folders = [new_folder(1), new_folder(1), new_folder(3)]
    network.block(*(call for folder in folders for call in network.claiming(folder, CHILD)))
    reads.clear()
    network.block(
        (PARENT, consent.grant(CHILD, 2, START + 5)), (PARENT, consent.grant(CHILD, 4, 0, [1]))
    )
    assert len(reads) == len(network.chains)

    def grantees():
        (found,) = {
            tuple(chain.store.folders.access(folder).readers[2:] for folder in folders[1:])
            for chain in network.chains
        }
        return found

    family, library = Reader(FAMILY.encryption_key, 2, START + 5), Reader(LIBRARY.encryption_key, 4)
    assert grantees() == ((family, library), (family,))
    reads.clear()
    network.now += 5
    network.block()
    assert grantees() == ((library,), ())
    keys = (STRANGER.signing_key, STRANGER.encryption_key, STRANGER.account)
    enact(network, membership.propose_keys(4, *keys), 1)
    assert grantees() == ((Reader(STRANGER.encryption_key, 4),), ())
    enact(network, membership.propose_remove(4), 2)
    assert (grantees(), reads) == (((), ()), [])


async def test_a_large_erasure_takes_several_blocks_and_is_confirmed_last(network, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_ERASED", 10)
    school, family, _ = network.chains
    name = network.record(school, "ana", 25)
    network.record(school, "bo", 1)
    network.block(*network.claiming(name, CHILD, PARENT), (PARENT, consent.grant(CHILD, 2)))
    network.block()
    folder = school.store.folders.find(name)
    entries = school.store.entries.in_folder(folder)
    envelopes = {each.position for each in school.store.entries.envelopes(folder)}
    assert (len(entries), family.store.db.value("SELECT count(*) FROM records")) == (28, 25)

    sent = []
    peers = SimpleNamespace(send=lambda _, answer: sent.append(answer))
    forwards = SimpleNamespace(contacted=list)
    confirmations = Confirmations(school, network.signers[0], peers, forwards)
    outlines = [network.block((PARENT, consent.erase_learner(CHILD)))]
    confirmations.asked(2, GetConfirmation(school.head.height))
    counts = [each.store.db.value("SELECT count(*) FROM records") for each in network.chains]
    assert counts == [1, 0, 0]

    # One that syncs halfway gets no bodies for what has gone, and must still agree on the rest.
    late = network.open(4)
    for height in range(1, school.head.height + 1):
        block = family.block(height)
        late.apply(late.check_final(block), block.certificate)
    network.chains.append(late)
    while backlog.is_due(school.store.db):
        assert sent == []
        outlines.append(network.block())
        confirmations.settle(deleted=True)

    assert [len(each.erased) for each in outlines] == [10, 10, 8]
    assert sorted(position for each in outlines for position in each.erased) == entries
    assert envelopes <= set(outlines[-1].erased)
    assert len(sent) == 1
    for chain in network.chains:
        assert list(verify(network.spec, chain.store, lambda *_: None).faults) == []
