"""Why a call failed, in plain words."""

import re
from functools import cache

from eth_abi.exceptions import DecodingError

from langedu.errors import InvalidError
from langedu.evm.abi import SELECTOR_BYTES, decode_named, signature_of, topic_of
from langedu.evm.artifacts import SYSTEM_CONTRACTS, AbiEntry

_SOLIDITY_ERRORS: list[tuple[AbiEntry, str]] = [
    ({"name": "Error", "inputs": [{"name": "reason", "type": "string"}]}, "`reason`"),
    (
        {"name": "Panic", "inputs": [{"name": "code", "type": "uint256"}]},
        "the contract stopped with Solidity's panic code `code`",
    ),
]


class RevertedError(InvalidError):
    """A call failed. `data` is what it reverted with, and `name` the error's, where we know it."""

    def __init__(self, data: bytes, message: str | None = None) -> None:
        super().__init__(data, message)
        self.data = data
        self.halted = bool(message)
        """Whether the EVM stopped the code, as for want of gas, before it could revert."""
        self.name, explanation = _explain(data)
        self._message = message or explanation

    def __str__(self) -> str:
        return self._message


@cache
def _known_errors() -> dict[bytes, tuple[AbiEntry, str]]:
    ours: list[tuple[AbiEntry, str]] = [
        (entry, contract.messages.get(signature_of(entry)) or entry["name"])
        for contract in SYSTEM_CONTRACTS
        for entry in contract.abi
        if entry["type"] == "error"
    ]
    return {topic_of(known[0])[:SELECTOR_BYTES]: known for known in _SOLIDITY_ERRORS + ours}


def _explain(data: bytes) -> tuple[str | None, str]:
    selector = data[:SELECTOR_BYTES]
    if not data:
        return None, "the call failed and gave no reason; it may have run out of gas"
    try:
        entry, words = _known_errors()[selector]
        arguments = decode_named(entry["inputs"], data[SELECTOR_BYTES:])
    except (KeyError, DecodingError, UnicodeDecodeError, OverflowError):
        return None, f"the contract refused the call with its own error 0x{selector.hex()}"
    return entry["name"], re.sub(r"`(\w+)`", lambda name: _show(arguments[name[1]]), words)


def _show(value: object) -> str:
    return f"0x{value.hex()}" if isinstance(value, bytes) else str(value)
