"""Which waiting transactions count as work, and whose turn it is."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError, TooLargeError, UnavailableError
from langedu.evm.machine import Machine
from langedu.evm.transactions import Transaction
from langedu.ledger.signing import Signer
from langedu.ledger.submissions import Submission
from langedu.runtime import mempool
from langedu.runtime.mempool import MAX_PER_MEMBER, STRANDED_MS, Mempool
from langedu.store.blocks import Usage
from tests.evm.chain import CHAIN_ID, FOUNDERS, PARENT, SCHOOL, STRANGER, VENUE, Chain

NOWHERE = b"\xff" * 20


class Network(Chain):
    """The little that a mempool asks of a chain. A block has room for one transaction."""

    def __init__(self, **limits):
        super().__init__()
        self.spec = replace(self.spec, limits=replace(self.spec.limits, block_gas=30_000, **limits))
        self.machine, self.roster = Machine(self.spec, self.storage), self.spec.founders
        self.spent = set()
        self.pool = Mempool(self)

    @property
    def head(self):
        return SimpleNamespace(state_root=self.root)

    def next_moment(self):
        return self.moment

    def allowance(self, member, time_ms):
        return Usage(gas=0 if member in self.spent else 1)

    def offer(self, member, sender, nonce, data=b""):
        signer = Signer(self.spec.genesis, FOUNDERS.index(member) + 1, member.keys.signing)
        raw = self.sign(sender, NOWHERE, data, nonce=nonce).raw
        return self.pool.offer(Submission.sign(signer, raw))

    def block(self):
        submissions, _ = self.pool.select(self.moment)
        transactions = [Transaction.decode(each.transaction, CHAIN_ID) for each in submissions]
        self.mine(*transactions)
        self.pool.prune(set())
        return transactions

    def drain(self):
        """The senders, in the order in which they are served. No block may be empty."""
        served = []
        while self.pool.has_work():
            (transaction,) = self.block()
            served.append(transaction.sender)
        return served


def test_members_and_their_accounts_take_turns_though_each_transaction_fills_a_block():
    network = Network()
    for nonce in range(4):
        network.offer(SCHOOL, STRANGER, nonce)
    network.offer(SCHOOL, SCHOOL, 0)
    for nonce in range(2):
        network.offer(VENUE, VENUE, nonce)
    order = (STRANGER, VENUE, SCHOOL, VENUE, STRANGER, STRANGER, STRANGER)
    assert network.drain() == [person.account for person in order]


def test_rivals_and_gaps_and_spent_quotas_leave_no_work_behind():
    network = Network()
    network.offer(SCHOOL, STRANGER, 0)
    network.offer(VENUE, STRANGER, 0, b"rival")
    network.offer(SCHOOL, STRANGER, 2)
    network.offer(VENUE, PARENT, 0)
    network.spent.add(3)
    assert network.drain() == [STRANGER.account]
    with pytest.raises(UnavailableError, match="gas for today"):
        network.offer(VENUE, PARENT, 0)


def test_what_no_block_could_hold_is_refused():
    network = Network(entry_bytes=200, batch_bytes=200, block_bytes=200)
    with pytest.raises(TooLargeError):
        network.offer(SCHOOL, STRANGER, 0, bytes(200))
    with pytest.raises(InvalidError, match="nonce too high"):
        network.offer(SCHOOL, STRANGER, MAX_PER_MEMBER)
    assert not network.pool.waiting


def test_stranded_transactions_never_lock_a_member_out():
    network = Network()
    for index in range(MAX_PER_MEMBER):
        network.offer(SCHOOL, (STRANGER, PARENT)[index % 2], 1 + index // 2)
    assert not network.pool.has_work()
    with pytest.raises(UnavailableError, match="waiting"):
        network.offer(SCHOOL, SCHOOL, 1)
    network.offer(SCHOOL, SCHOOL, 0)
    assert network.drain() == [SCHOOL.account]


def test_only_stranded_transactions_expire_and_they_need_no_block_for_it(monkeypatch):
    network = Network()
    kept = [network.offer(SCHOOL, STRANGER, nonce).raw for nonce in (0, 1)]
    network.offer(SCHOOL, STRANGER, 3)
    later = mempool.now_ms() + STRANDED_MS
    monkeypatch.setattr(mempool, "now_ms", lambda: later)
    assert [submission.transaction for submission in network.pool.of(1)] == kept
