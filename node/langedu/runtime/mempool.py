"""Contract transactions that wait for a block."""

from collections import Counter
from typing import NamedTuple

from langedu.errors import InvalidError, UnavailableError
from langedu.evm.machine import Execution, Moment
from langedu.evm.transactions import Transaction
from langedu.ledger.submissions import Submission
from langedu.ledger.succession import MAX_SUBMISSIONS
from langedu.runtime.chain import Chain
from langedu.runtime.clock import now_ms

MAX_PER_MEMBER = 128
STRANDED_MS = 600_000
"""How long a transaction waits for the nonces before its own."""


class Waiting(NamedTuple):
    submission: Submission
    transaction: Transaction
    since_ms: int


class Mempool:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self.waiting: dict[bytes, Waiting] = {}
        self._nonces: dict[bytes, int] = {}

    def offer(self, submission: Submission) -> Transaction:
        chain = self._chain
        submission.check(chain.spec.genesis, chain.roster)
        transaction = Transaction.decode(submission.transaction, chain.spec.chain_id)
        if transaction.hash in self.waiting:
            return transaction
        chain.machine.check(transaction)
        nonce = chain.machine.nonce(chain.head.state_root, transaction.sender)
        if transaction.nonce < nonce:
            raise InvalidError(f"nonce too low: this account's next nonce is {nonce}")
        if chain.allowance(submission.member, now_ms()).gas <= 0:
            raise UnavailableError("this member has used its gas for today")
        if len(self.of(submission.member)) >= MAX_PER_MEMBER:
            raise UnavailableError(f"{MAX_PER_MEMBER} of this member's transactions are waiting")
        self._nonces[transaction.sender] = nonce
        self.waiting[transaction.hash] = Waiting(submission, transaction, now_ms())
        return transaction

    def of(self, member: int) -> list[Submission]:
        return [
            each.submission for each in self.waiting.values() if each.submission.member == member
        ]

    def next_nonce(self, account: bytes) -> int:
        """The nonce that follows the account's final and waiting transactions."""
        nonce = self._chain.machine.nonce(self._chain.head.state_root, account)
        taken = {
            w.transaction.nonce for w in self.waiting.values() if w.transaction.sender == account
        }
        while nonce in taken:
            nonce += 1
        return nonce

    def has_work(self) -> bool:
        return any(t.nonce == self._nonces[t.sender] for _, t, _ in self.waiting.values())

    def select(self, moment: Moment) -> tuple[list[Submission], Execution]:
        """Members take turns, so that one with many transactions cannot crowd out the rest."""
        chain, turns = self._chain, Counter[int]()

        def turn(waiting: Waiting) -> int:
            turns[waiting.submission.member] += 1
            return turns[waiting.submission.member]

        limits = chain.spec.limits
        most = min(MAX_SUBMISSIONS, max(limits.block_bytes // limits.transaction_bytes, 1))
        ready = sorted(self.waiting.values(), key=self._nonces_ahead)
        candidates = [waiting.transaction for waiting in sorted(ready, key=turn)[:most]]
        included, execution, _ = chain.machine.select(chain.head.state_root, moment, candidates)
        return [self.waiting[transaction.hash].submission for transaction in included], execution

    def prune(self, rekeyed: set[int]) -> None:
        """After a block: drop what is final, outdated or no longer paid for."""
        chain, now = self._chain, now_ms()
        senders = {waiting.transaction.sender for waiting in self.waiting.values()}
        self._nonces = {each: chain.machine.nonce(chain.head.state_root, each) for each in senders}
        self.waiting = {
            transaction_hash: waiting
            for transaction_hash, waiting in self.waiting.items()
            if (ahead := self._nonces_ahead(waiting)) >= 0
            and (ahead == 0 or now - waiting.since_ms < STRANDED_MS)
            and waiting.submission.member not in rekeyed
            and chain.allowance(waiting.submission.member, now).gas > 0
        }

    def _nonces_ahead(self, waiting: Waiting) -> int:
        return waiting.transaction.nonce - self._nonces[waiting.transaction.sender]
