"""Ethereum's Prague rules, changed where py-evm's time or memory outruns the gas that it charges.

These prices are part of consensus. With them, a block's time is in proportion to its gas.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from eth.abc import ComputationAPI, MessageAPI, OpcodeAPI, StateAPI, TransactionContextAPI
from eth.exceptions import VMError
from eth.vm import opcode_values as op
from eth.vm.code_stream import CodeStream
from eth.vm.forks.prague.computation import PragueComputation
from eth.vm.forks.prague.state import PragueState
from eth.vm.opcode import as_opcode

# ecrecover, SHA-256, RIPEMD-160 and identity. The rest can take a second for a little gas.
_FAST_PRECOMPILES = (1, 2, 3, 4)
# A call costs py-evm as much time as hundreds of other instructions, and its arguments are copied
# and its code is scanned for free.
_CALL_GAS = 2_000
_CALL_BYTES_PER_GAS = 4
# Each later call in the block takes a checkpoint of every contract that has been written to.
_FIRST_WRITE_GAS = 10_000


class PricedState(PragueState):
    written: set[bytes]
    """The contracts to whose storage the present transaction has written."""


class _CodeStream(CodeStream):
    """py-evm looks backwards from a jump by recursion, which a long run of PUSHes overflows."""

    def is_valid_opcode(self, position: int) -> bool:
        return position < self._length_cache and _instructions(self._raw_code_bytes)[position] == 1


@lru_cache(maxsize=64)
def _instructions(code: bytes) -> bytearray:
    """Ones where an instruction starts, and zeros in the data of a PUSH."""
    starts, position, size = bytearray(len(code)), 0, len(code)
    while position < size:
        starts[position] = 1
        opcode = code[position]
        position += opcode - op.PUSH1 + 2 if op.PUSH1 <= opcode <= op.PUSH32 else 1
    return starts


def _refuse(computation: ComputationAPI) -> ComputationAPI:
    """Fail, since a caller could take the success of an empty account for a passed check."""
    raise VMError("this chain has only Ethereum's precompiles 1 to 4")


def _call_surcharge(operands: int) -> Callable[[ComputationAPI], int]:
    """`operands` counts from the top of the stack to the size of the call's arguments."""

    def surcharge(computation: ComputationAPI) -> int:
        top = computation.stack_pop_ints(operands)
        for operand in reversed(top):
            computation.stack_push_int(operand)
        callee: Any = top[1].to_bytes(32)[-20:]
        size = len(computation.state.get_code(callee)) + top[-1]
        return _CALL_GAS + size // _CALL_BYTES_PER_GAS

    return surcharge


def _write_surcharge(computation: ComputationAPI) -> int:
    written = cast(PricedState, computation.state).written
    if computation.msg.storage_address in written:
        return 0
    # A write that cannot pay must not make the next one free.
    if computation.get_gas_remaining() >= _FIRST_WRITE_GAS:
        written.add(computation.msg.storage_address)
    return _FIRST_WRITE_GAS


def _surcharged(value: int, surcharge: Callable[[ComputationAPI], int]) -> OpcodeAPI:
    standard = PragueComputation.opcodes[value]

    def run(computation: ComputationAPI) -> None:
        computation.consume_gas(surcharge(computation), reason="surcharge")
        standard(computation=computation)

    return as_opcode(run, f"opcode 0x{value:x}", gas_cost=0)


_SURCHARGES = {
    op.CALL: _call_surcharge(5),
    op.CALLCODE: _call_surcharge(5),
    op.DELEGATECALL: _call_surcharge(4),
    op.STATICCALL: _call_surcharge(4),
    op.SSTORE: _write_surcharge,
}
_PRECOMPILES: Any = {
    address: precompile if int.from_bytes(address) in _FAST_PRECOMPILES else _refuse
    for address, precompile in PragueComputation.get_precompiles().items()
}


class PricedComputation(PragueComputation):
    opcodes = PragueComputation.opcodes | {
        value: _surcharged(value, surcharge) for value, surcharge in _SURCHARGES.items()
    }
    _precompiles = _PRECOMPILES

    def __init__(
        self, state: StateAPI, message: MessageAPI, transaction_context: TransactionContextAPI
    ) -> None:
        super().__init__(state, message, transaction_context)
        self.code = _CodeStream(message.code)
