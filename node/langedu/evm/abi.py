"""Calls to a system contract, and its results and events, as Python values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, cast

from eth_abi.codec import ABICodec
from eth_abi.decoding import AddressDecoder
from eth_abi.encoding import AddressEncoder, BytesEncoder
from eth_abi.exceptions import EncodingError, ValueOutOfBounds
from eth_abi.registry import registry
from eth_hash.auto import keccak

from langedu.errors import InvalidError
from langedu.evm.artifacts import AbiEntry, Artifact
from langedu.evm.receipts import Receipt

SELECTOR_BYTES = 4


class Call(NamedTuple):
    to: bytes
    data: bytes


View = Callable[[Call], bytes]
"""Runs a call against one state, and returns its output."""


class Event(NamedTuple):
    name: str
    fields: dict[str, Any]


class _ExactBytesEncoder(BytesEncoder):
    """eth_abi pads a short value, which would turn a cut id into another id."""

    def validate_value(self, value: Any) -> None:
        size = cast(int, self.value_bit_size) // 8
        if not isinstance(value, bytes) or len(value) != size:
            raise ValueOutOfBounds(f"expected {size} bytes")


class _AccountDecoder(AddressDecoder):
    decoder_fn: Any = staticmethod(bytes)
    """Bytes, as everywhere else in the node, where eth_abi would give hexadecimal text."""


def _codec() -> ABICodec:
    types = copy(registry)
    types.unregister("address")
    types.register("address", AddressEncoder, _AccountDecoder)
    types.unregister_encoder("bytes<M>")
    for name in ("bytes20", "bytes32"):
        types.register_encoder(name, _ExactBytesEncoder)
    return ABICodec(types)


CODEC = _codec()


def types_of(parameters: Iterable[AbiEntry]) -> list[str]:
    return [
        p["type"].replace("tuple", f"({','.join(types_of(p.get('components', ())))})")
        for p in parameters
    ]


def signature_of(entry: AbiEntry) -> str:
    return f"{entry['name']}({','.join(types_of(entry['inputs']))})"


def topic_of(entry: AbiEntry) -> bytes:
    return keccak(signature_of(entry).encode())


class _Function(NamedTuple):
    selector: bytes
    inputs: Sequence[str]
    outputs: Sequence[str]


class Contract:
    def __init__(self, artifact: Artifact) -> None:
        self.address = artifact.address
        self._functions = {
            entry["name"]: _Function(
                topic_of(entry)[:SELECTOR_BYTES],
                types_of(entry["inputs"]),
                types_of(entry["outputs"]),
            )
            for entry in artifact.abi
            if entry["type"] == "function"
        }
        self._events = {topic_of(e): e for e in artifact.abi if e["type"] == "event"}

    def call(self, name: str, *arguments: object) -> Call:
        selector, inputs, _ = self._functions[name]
        try:
            return Call(self.address, selector + CODEC.encode(inputs, arguments))
        except (EncodingError, UnicodeEncodeError) as error:
            raise InvalidError(f"an argument of {name} does not fit: {error}") from error

    def read(self, view: View, name: str, *arguments: object) -> tuple[Any, ...]:
        return CODEC.decode(self._functions[name].outputs, view(self.call(name, *arguments)))

    def events(self, receipts: Iterable[Receipt], *names: str) -> Iterator[Event]:
        """This contract's events of these names, in order. Another contract's never count."""
        for log in (log for receipt in receipts for log in receipt.logs):
            if log.address != self.address or self._events[log.topics[0]]["name"] not in names:
                continue
            entry = self._events[log.topics[0]]
            indexed = [p for p in entry["inputs"] if p["indexed"]]
            plain = [p for p in entry["inputs"] if not p["indexed"]]
            fields = decode_named(indexed, b"".join(log.topics[1:])) | decode_named(plain, log.data)
            yield Event(entry["name"], fields)


def decode_named(parameters: Sequence[AbiEntry], data: bytes) -> dict[str, Any]:
    values = CODEC.decode(types_of(parameters), data)
    return {parameter["name"]: value for parameter, value in zip(parameters, values, strict=True)}
