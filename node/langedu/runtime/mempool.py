"""Contract transactions that wait for a block."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice, takewhile, zip_longest
from typing import Generic, NamedTuple, TypeVar

from langedu.errors import InvalidError, TooLargeError, UnavailableError
from langedu.evm.machine import Execution, Moment
from langedu.evm.transactions import Transaction
from langedu.ledger.submissions import Submission
from langedu.ledger.succession import MAX_SUBMISSIONS
from langedu.runtime.chain import Chain
from langedu.runtime.clock import now_ms

MAX_PER_MEMBER = 128
STRANDED_MS = 600_000
"""How long a transaction waits for a missing nonce before its own."""

K = TypeVar("K")


class Waiting(NamedTuple):
    submission: Submission
    transaction: Transaction
    since_ms: int


class _Line(Generic[K]):
    """Newcomers, and those who have just been served, go to the back."""

    def __init__(self) -> None:
        self._places: dict[K, None] = {}

    def __iter__(self) -> Iterator[K]:
        return iter(self._places)

    def join(self, key: K) -> None:
        self._places.setdefault(key)

    def advance(self, served: set[K], remaining: set[K]) -> None:
        in_order = sorted(self._places, key=served.__contains__)
        self._places = {key: None for key in in_order if key in remaining}


class Mempool:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self.waiting: dict[bytes, Waiting] = {}
        self._nonces: dict[bytes, int] = {}
        self._members, self._senders = _Line[int](), _Line[bytes]()

    def offer(self, submission: Submission) -> Transaction:
        chain = self._chain
        submission.check(chain.spec.genesis, chain.roster)
        if len(submission.transaction) > chain.spec.limits.block_bytes:
            raise TooLargeError(f"a block holds {chain.spec.limits.block_bytes} bytes at most")
        transaction = Transaction.decode(submission.transaction, chain.spec.chain_id)
        if transaction.hash in self.waiting:
            return transaction
        chain.machine.check(transaction)
        nonce = self._final_nonce(transaction.sender)
        if not nonce <= transaction.nonce < nonce + MAX_PER_MEMBER:
            side = "low" if transaction.nonce < nonce else "high"
            raise InvalidError(f"nonce too {side}: this account's next nonce is {nonce}")
        if not self._has_gas(submission.member):
            raise UnavailableError("this member has used its gas for today")
        self._make_room(submission.member, transaction)
        self._nonces[transaction.sender] = nonce
        self._members.join(submission.member)
        self._senders.join(transaction.sender)
        self.waiting[transaction.hash] = Waiting(submission, transaction, now_ms())
        return transaction

    def of(self, member: int) -> list[Submission]:
        # An idle chain has no blocks to prune after, and would send these round for ever.
        self._drop_long_stranded()
        return [w.submission for w in self.waiting.values() if w.submission.member == member]

    def nonces_of(self, account: bytes) -> dict[int, bytes]:
        """The nonces that the account's waiting transactions take, each with one's hash."""
        return {t.nonce: t.hash for _, t, _ in self.waiting.values() if t.sender == account}

    def next_nonce(self, account: bytes) -> int:
        """The nonce that follows the account's final and waiting transactions."""
        taken = self.nonces_of(account)
        return next(nonce for nonce in count(self._final_nonce(account)) if nonce not in taken)

    def has_work(self) -> bool:
        return any(self._nonces_ahead(waiting) == 0 for waiting in self.waiting.values())

    def select(self, moment: Moment) -> tuple[list[Submission], Execution]:
        """Members take turns, and so do each one's accounts, so that none crowds out the rest."""
        chain, runs = self._chain, self._runs()
        by_member: dict[int, list[list[Waiting]]] = {member: [] for member in self._members}
        for run in filter(None, map(runs.get, self._senders)):
            by_member[run[0].submission.member].append(run)
        candidates, room = [], chain.spec.limits.block_bytes
        for waiting in islice(_in_turns(map(_in_turns, by_member.values())), MAX_SUBMISSIONS):
            room -= len(waiting.transaction.raw)
            if room < 0:
                break
            candidates.append(waiting.transaction)
        included, execution, _ = chain.machine.select(chain.head.state_root, moment, candidates)
        return [self.waiting[transaction.hash].submission for transaction in included], execution

    def prune(self, rekeyed: set[int]) -> None:
        """After a block: drop what is final, outdated or no longer paid for."""
        before = list(self.waiting.values())
        self._nonces = {each: self._final_nonce(each) for each in _senders(before)}
        paying = set(filter(self._has_gas, _members(before) - rekeyed))
        self.waiting = {
            waiting.transaction.hash: waiting
            for waiting in before
            if self._nonces_ahead(waiting) >= 0 and waiting.submission.member in paying
        }
        self._drop_long_stranded()
        served = [waiting for waiting in before if self._nonces_ahead(waiting) < 0]
        self._members.advance(_members(served), _members(self.waiting.values()))
        self._senders.advance(_senders(served), _senders(self.waiting.values()))

    def _runs(self) -> dict[bytes, list[Waiting]]:
        """Each account's transactions up to its first missing nonce. Of rivals, the oldest."""
        by_nonce: dict[bytes, dict[int, Waiting]] = defaultdict(dict)
        for waiting in self.waiting.values():
            by_nonce[waiting.transaction.sender].setdefault(waiting.transaction.nonce, waiting)
        return {
            sender: [held[n] for n in takewhile(held.__contains__, count(self._nonces[sender]))]
            for sender, held in by_nonce.items()
        }

    def _stranded(self) -> list[Waiting]:
        runs = self._runs()
        return [
            waiting
            for waiting in self.waiting.values()
            if self._nonces_ahead(waiting) > len(runs[waiting.transaction.sender])
        ]

    def _drop_long_stranded(self) -> None:
        deadline = now_ms() - STRANDED_MS
        if any(waiting.since_ms <= deadline for waiting in islice(self.waiting.values(), 1)):
            for waiting in self._stranded():
                if waiting.since_ms <= deadline:
                    del self.waiting[waiting.transaction.hash]

    def _make_room(self, member: int, transaction: Transaction) -> None:
        """One that can run takes the place of one that cannot."""
        if len(self.of(member)) < MAX_PER_MEMBER:
            return
        stranded = [waiting for waiting in self._stranded() if waiting.submission.member == member]
        if not stranded or transaction.nonce != self.next_nonce(transaction.sender):
            raise UnavailableError(f"{MAX_PER_MEMBER} of this member's transactions are waiting")
        del self.waiting[max(stranded, key=self._nonces_ahead).transaction.hash]

    def _has_gas(self, member: int) -> bool:
        """By the next block's time, which may be a day that this node's clock has not reached."""
        return self._chain.allowance(member, self._chain.next_moment().time_ms).gas > 0

    def _final_nonce(self, account: bytes) -> int:
        return self._chain.machine.nonce(self._chain.head.state_root, account)

    def _nonces_ahead(self, waiting: Waiting) -> int:
        return waiting.transaction.nonce - self._nonces[waiting.transaction.sender]


def _in_turns(queues: Iterable[Iterable[Waiting]]) -> Iterator[Waiting]:
    return (waiting for turn in zip_longest(*queues) for waiting in turn if waiting)


def _members(transactions: Iterable[Waiting]) -> set[int]:
    return {waiting.submission.member for waiting in transactions}


def _senders(transactions: Iterable[Waiting]) -> set[bytes]:
    return {waiting.transaction.sender for waiting in transactions}
