"""Executing a block's transactions, and reading the state that they leave."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langedu.errors import InvalidError, TooLargeError
from langedu.evm import membership
from langedu.evm.abi import Call, View
from langedu.evm.artifacts import SYSTEM_CONTRACTS
from langedu.evm.engine import EMPTY_ROOT, Moment, Outcome, Storage, World
from langedu.evm.receipts import Receipt
from langedu.evm.reverts import RevertedError
from langedu.evm.transactions import AccessList, Transaction
from langedu.ledger.spec import ChainSpec

__all__ = ["Execution", "Machine", "Moment", "Receipt", "RevertedError", "Selection", "Storage"]

NOBODY = bytes(20)
_GENESIS = Moment(0, 0)
_GENESIS_GAS = 2**62
_SYSTEM_VIEW_GAS = 2**32
_MAX_CREATION_BYTES = 49_152
_MAX_REVERT_BYTES = 1_024


class Execution(NamedTuple):
    state_root: bytes
    receipts: list[Receipt]
    writes: dict[bytes, bytes]
    """The state nodes to store. A key is its value's hash, so storing one again is harmless."""


class Selection(NamedTuple):
    included: list[Transaction]
    execution: Execution
    rejected: list[tuple[Transaction, str]]
    """Those that no later block can include either, each with the reason."""


class Machine:
    """The chain's rules for contracts. It keeps nothing between calls, and writes no storage."""

    def __init__(self, spec: ChainSpec, storage: Storage) -> None:
        self._spec = spec
        self._storage = storage
        self._block_gas = spec.limits.block_gas

    def genesis(self) -> Execution:
        world = self._world(EMPTY_ROOT, _GENESIS)
        for contract in SYSTEM_CONTRACTS:
            _output(
                world.run(NOBODY, None, contract.bytecode, _GENESIS_GAS, create_at=contract.address)
            )
        founding = membership.found(self._spec.founders.members.values())
        _output(world.run(NOBODY, founding.to, founding.data, _GENESIS_GAS))
        root, writes = world.seal()
        return Execution(root, [], writes)

    def check(self, transaction: Transaction) -> None:
        """Refuse a transaction that no block could include, whatever the state."""
        if transaction.chain_id != self._spec.chain_id:
            raise InvalidError(f"the transaction is not for chain {self._spec.chain_id}")
        if transaction.value:
            raise InvalidError("this chain has no currency: send a value of zero")
        self.check_size(transaction.raw)
        if transaction.gas > self._block_gas:
            raise TooLargeError(f"a transaction's gas limit is at most {self._block_gas}")
        _gas_left(transaction.gas, transaction.to, transaction.data, transaction.access_list)

    def check_size(self, content: bytes) -> None:
        limit = self._spec.limits.transaction_bytes
        if len(content) > limit:
            raise TooLargeError(f"a transaction is at most {limit} bytes")

    def execute(
        self, root: bytes, moment: Moment, transactions: Sequence[Transaction]
    ) -> Execution:
        """Execute a block's transactions, or refuse the block. One that reverts is includable."""
        included, execution, rejected = self.select(root, moment, transactions)
        if rejected:
            transaction, reason = rejected[0]
            raise InvalidError(f"transaction 0x{transaction.hash.hex()} is refused: {reason}")
        if included != list(transactions):
            raise InvalidError(
                "the transactions skip or repeat a nonce, or use more gas than a block has"
            )
        return execution

    def select(self, root: bytes, moment: Moment, candidates: Sequence[Transaction]) -> Selection:
        """Fill a block in the order given. Those neither included nor rejected must wait."""
        if not candidates:
            return Selection([], Execution(root, [], {}), [])
        world, room = self._world(root, moment), self._block_gas
        included, receipts, rejected = [], [], []
        taken: set[tuple[bytes, int]] = set()
        for transaction in _in_nonce_order(candidates):
            # A rival for a nonce is not rejected yet, since this block may never become final.
            if (transaction.sender, transaction.nonce) in taken:
                continue
            try:
                if not self._is_next(world, transaction):
                    continue
            except InvalidError as error:
                rejected.append((transaction, str(error)))
                continue
            receipt = _apply(world, transaction, room)
            if receipt is None:
                # Trying smaller ones would take unbounded time, and could starve this one.
                break
            room -= receipt.gas_used
            taken.add((transaction.sender, transaction.nonce))
            included.append(transaction)
            receipts.append(receipt)
        root, writes = world.seal() if included else (root, {})
        return Selection(included, Execution(root, receipts, writes), rejected)

    def call(
        self,
        root: bytes,
        moment: Moment,
        sender: bytes,
        to: bytes | None,
        data: bytes,
        gas: int | None = None,
    ) -> bytes:
        """The output that a transaction would have. Raises `RevertedError` if it would fail."""
        return _output(self._try(root, moment, sender, to, data, gas))

    def view(self, root: bytes, moment: Moment) -> View:
        """What the bindings read through. It has no gas cap: give it no stranger's call."""

        def read(call: Call) -> bytes:
            world = self._world(root, moment)
            return _output(world.run(NOBODY, call.to, call.data, _SYSTEM_VIEW_GAS))

        return read

    def estimate_gas(
        self,
        root: bytes,
        moment: Moment,
        sender: bytes,
        to: bytes | None,
        data: bytes,
        access_list: AccessList = (),
    ) -> int:
        """A gas limit that suffices, with room to spare because gas is free."""
        outcome = self._try(root, moment, sender, to, data, None)
        _output(outcome)
        estimate = (_intrinsic_gas(to, data) + outcome.gas_used) * 3 // 2
        if estimate >= self._block_gas:
            return self._block_gas
        suffices = self._try(root, moment, sender, to, data, estimate).failure is None
        return (
            min(estimate + _access_gas(access_list), self._block_gas)
            if suffices
            else self._block_gas
        )

    def nonce(self, root: bytes, account: bytes) -> int:
        return self._world(root, _GENESIS).nonce(account)

    def code(self, root: bytes, account: bytes) -> bytes:
        return self._world(root, _GENESIS).code(account)

    def balance(self, root: bytes, account: bytes) -> int:
        return self._world(root, _GENESIS).balance(account)

    def storage_at(self, root: bytes, account: bytes, slot: int) -> bytes:
        return self._world(root, _GENESIS).storage_at(account, slot)

    def _world(self, root: bytes, moment: Moment) -> World:
        return World(self._spec, self._storage, root, moment)

    def _is_next(self, world: World, transaction: Transaction) -> bool:
        self.check(transaction)
        nonce = world.nonce(transaction.sender)
        if transaction.nonce < nonce:
            raise InvalidError(f"nonce too low: this account's next nonce is {nonce}")
        return transaction.nonce == nonce

    def _try(
        self,
        root: bytes,
        moment: Moment,
        sender: bytes,
        to: bytes | None,
        data: bytes,
        gas: int | None,
    ) -> Outcome:
        self.check_size(data)
        limit = self._block_gas if gas is None else min(gas, self._block_gas)
        return self._world(root, moment).run(sender, to, data, _gas_left(limit, to, data))


def _in_nonce_order(candidates: Sequence[Transaction]) -> Iterable[Transaction]:
    """Each sender keeps its places in the queue, and fills them lowest nonce first."""
    queues: dict[bytes, deque[Transaction]] = defaultdict(deque)
    for transaction in sorted(candidates, key=lambda candidate: candidate.nonce):
        queues[transaction.sender].append(transaction)
    return (queues[candidate.sender].popleft() for candidate in candidates)


def _apply(world: World, transaction: Transaction, room: int) -> Receipt | None:
    """Apply a transaction, unless it would use more gas than there is room for."""
    to, data, access_list = transaction.to, transaction.data, transaction.access_list
    intrinsic = _intrinsic_gas(to, data, access_list)
    if intrinsic > room:
        return None
    gas, room = transaction.gas - intrinsic, room - intrinsic
    outcome = world.run(transaction.sender, to, data, gas, access_list=access_list, room=room)
    if outcome.gas_used > room:
        return None
    succeeded = outcome.failure is None
    return Receipt(
        transaction_hash=transaction.hash,
        status=succeeded,
        gas_used=intrinsic + outcome.gas_used,
        contract_address=outcome.created,
        logs=outcome.logs,
        revert_data=b"" if succeeded else outcome.output[:_MAX_REVERT_BYTES],
    )


def _intrinsic_gas(to: bytes | None, data: bytes, access_list: AccessList = ()) -> int:
    """Ethereum's charge before any code runs (EIP-2, EIP-2028 and EIP-2930)."""
    data_gas = 16 * len(data) - 12 * data.count(0)
    return (53_000 if to is None else 21_000) + data_gas + _access_gas(access_list)


def _access_gas(access_list: AccessList) -> int:
    return sum(2_400 + 1_900 * len(slots) for _, slots in access_list)


def _gas_left(gas: int, to: bytes | None, data: bytes, access_list: AccessList = ()) -> int:
    if to is None and len(data) > _MAX_CREATION_BYTES:
        raise TooLargeError(f"a contract's creation code is at most {_MAX_CREATION_BYTES} bytes")
    intrinsic = _intrinsic_gas(to, data, access_list)
    if gas < intrinsic:
        raise InvalidError(f"intrinsic gas too low: this transaction needs at least {intrinsic}")
    return gas - intrinsic


def _output(outcome: Outcome) -> bytes:
    if outcome.failure is not None:
        raise RevertedError(outcome.output, outcome.failure)
    return outcome.output
