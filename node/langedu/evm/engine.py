"""All our use of py-evm: a state over read-only storage, in which messages run."""

import sys
from typing import NamedTuple, Protocol, cast

from eth._utils.address import generate_contract_address
from eth.abc import ComputationAPI
from eth.constants import BLANK_ROOT_HASH, CREATE_CONTRACT_ADDRESS, ZERO_ADDRESS, ZERO_HASH32
from eth.db.atomic import AtomicDB
from eth.db.backends.base import BaseDB
from eth.exceptions import Revert, VMError
from eth.vm.execution_context import ExecutionContext
from eth.vm.message import Message
from eth_typing import Address, BlockNumber, Hash32

from langedu.errors import UnavailableError
from langedu.evm.artifacts import ACTIVITY_ROOTS
from langedu.evm.pricing import PricedComputation, PricedState
from langedu.evm.receipts import Log
from langedu.evm.transactions import AccessList
from langedu.ledger.spec import ChainSpec

# Importing py-evm raises the limit to 100,000, at which deeply nested JSON overflows the C stack.
sys.setrecursionlimit(12_288)

EMPTY_ROOT: bytes = BLANK_ROOT_HASH
_ACTIVITY_ROOT_GAS = 2_100
_BLOCKHASH_DEPTH = 256


class Storage(Protocol):
    """What a machine reads. Heights count from 1."""

    def state_node(self, key: bytes) -> bytes | None: ...
    def activity_root(self, height: int) -> bytes | None: ...
    def header_hash(self, height: int) -> bytes | None: ...


class Moment(NamedTuple):
    """The block in which code runs. Every lower height is final."""

    height: int
    time_ms: int


class Outcome(NamedTuple):
    gas_used: int
    output: bytes
    failure: str | None
    """None on success, empty where the code reverted, and otherwise why the EVM stopped it."""
    created: bytes | None
    logs: tuple[Log, ...]


class _Overlay(BaseDB):
    """Keeps new trie nodes and code in memory. Old roots stay readable, so nothing is deleted."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.writes: dict[bytes, bytes] = {}

    def __getitem__(self, key: bytes) -> bytes:
        value = self.writes[key] if key in self.writes else self._storage.state_node(key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: bytes, value: bytes) -> None:
        self.writes[key] = value

    def __delitem__(self, key: bytes) -> None:
        raise RuntimeError("py-evm deleted a trie node")


def _read_activity_root(computation: ComputationAPI) -> ComputationAPI:
    computation.consume_gas(_ACTIVITY_ROOT_GAS, reason="activity root")
    if len(computation.msg.data) != 32:
        raise VMError("the activity root precompile takes one word")
    state = cast(_State, computation.state)
    computation.output = state.activity_root(int.from_bytes(computation.msg.data))
    return computation


class _Computation(PricedComputation):
    _precompiles = PricedComputation._precompiles | {ACTIVITY_ROOTS: _read_activity_root}


class _State(PricedState):
    computation_class = _Computation
    storage: Storage

    def activity_root(self, height: int) -> bytes:
        if not 0 < height < self.block_number:
            return ZERO_HASH32
        return _of_final_block(self.storage.activity_root(height), height)

    def get_ancestor_hash(self, block_number: int) -> Hash32:
        if not max(0, self.block_number - _BLOCKHASH_DEPTH - 1) < block_number < self.block_number:
            return ZERO_HASH32
        return Hash32(_of_final_block(self.storage.header_hash(block_number), block_number))

    def touch_account(self, address: Address) -> None:
        """Leave out the empty account that py-evm would make here and sweep away later."""


def _of_final_block(value: bytes | None, height: int) -> bytes:
    if value is None:
        raise UnavailableError(f"this node does not hold block {height}")
    return value


class World:
    """One state and the changes made to it. There is no currency, so no fees and no refunds."""

    def __init__(self, spec: ChainSpec, storage: Storage, root: bytes, moment: Moment) -> None:
        context = ExecutionContext(
            coinbase=ZERO_ADDRESS,
            timestamp=moment.time_ms // 1000,
            block_number=BlockNumber(moment.height),
            difficulty=0,
            mix_hash=ZERO_HASH32,
            gas_limit=spec.limits.block_gas,
            prev_hashes=(),
            chain_id=spec.chain_id,
            base_fee_per_gas=0,
            excess_blob_gas=0,
        )
        self._overlay = _Overlay(storage)
        self._state = _State(AtomicDB(self._overlay), context, Hash32(root))
        self._state.storage = storage

    def nonce(self, account: bytes) -> int:
        return self._state.get_nonce(Address(account))

    def code(self, account: bytes) -> bytes:
        return self._state.get_code(Address(account))

    def balance(self, account: bytes) -> int:
        return self._state.get_balance(Address(account))

    def storage_at(self, account: bytes, slot: int) -> bytes:
        return self._state.get_storage(Address(account), slot).to_bytes(32)

    def run(
        self,
        sender: bytes,
        to: bytes | None,
        data: bytes,
        gas: int,
        *,
        access_list: AccessList = (),
        create_at: bytes | None = None,
        room: int | None = None,
    ) -> Outcome:
        """Run one transaction's message, and undo it, nonce and all, if it uses over `room` gas."""
        state = self._state
        state.lock_changes()
        state.written = set()
        before = state.snapshot()
        message = self._message(Address(sender), to, data, gas, create_at)
        state.increment_nonce(message.sender)
        for account, slots in ((sender, ()), (message.storage_address, ()), *access_list):
            state.mark_address_warm(Address(account))
            for slot in slots:
                state.mark_storage_warm(Address(account), int.from_bytes(slot))
        context = state.get_transaction_context_class()(gas_price=0, origin=message.sender)
        apply = _Computation.apply_create_message if to is None else _Computation.apply_message
        computation = apply(state, message, context)
        outcome = _outcome(computation)
        if room is not None and outcome.gas_used > room:
            state.revert(before)
        else:
            state.commit(before)
            for account in computation.get_accounts_for_deletion():
                state.delete_account(account)
        state.clear_transient_storage()
        return outcome

    def seal(self) -> tuple[bytes, dict[bytes, bytes]]:
        """The new state root, and what storage must hold for it to be read."""
        self._state.lock_changes()
        self._state.persist()
        return self._state.state_root, self._overlay.writes

    def _message(
        self, sender: Address, to: bytes | None, data: bytes, gas: int, create_at: bytes | None
    ) -> Message:
        if to is not None:
            return Message(gas, Address(to), sender, 0, data, self.code(to))
        address = Address(create_at or generate_contract_address(sender, self.nonce(sender)))
        return Message(gas, CREATE_CONTRACT_ADDRESS, sender, 0, b"", data, create_address=address)


def _outcome(computation: ComputationAPI) -> Outcome:
    message = computation.msg
    gas_used = message.gas - computation.get_gas_remaining()
    if computation.is_error:
        error = computation.error
        failure = "" if isinstance(error, Revert) else f"{type(error).__name__}: {error}"
        return Outcome(gas_used, computation.output, failure, None, ())
    logs = tuple(
        Log(address, tuple(topic.to_bytes(32) for topic in topics), data)
        for address, topics, data in computation.get_log_entries()
    )
    created = message.storage_address if message.is_create else None
    return Outcome(gas_used, computation.output, None, created, logs)
