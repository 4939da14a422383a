"""The one msgpack encoding of everything that is hashed, signed, stored or sent."""

import hashlib
from types import UnionType
from typing import Annotated, Any, TypeVar, cast, overload

import msgpack
import msgspec

from langedu.errors import InvalidError

T = TypeVar("T")

Hash = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
PublicKey = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
Signature = Annotated[bytes, msgspec.Meta(min_length=64, max_length=64)]
Natural = Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)]

ZERO_HASH = bytes(32)
END = r"$(?!\n)"
"""Ends a pattern, where `$` alone would let a final line break through."""


class Packed(msgspec.Struct, array_like=True, frozen=True, forbid_unknown_fields=True):
    """A value that encodes as the array of its fields, so that it has only one encoding."""


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def encode(value: object) -> bytes:
    return cast(bytes, msgpack.packb(msgspec.to_builtins(value, builtin_types=(bytes,))))


@overload
def decode(data: bytes, expected: type[T]) -> T: ...
@overload
def decode(data: bytes, expected: UnionType) -> Any: ...
def decode(data: bytes, expected: Any) -> Any:
    """Decode untrusted bytes as `expected`, a class or a union of tagged classes."""
    try:
        _check_shape(data)
        return msgspec.msgpack.decode(data, type=expected)
    except (ValueError, msgpack.UnpackException, msgspec.DecodeError) as error:
        raise InvalidError(f"malformed data: {str(error) or type(error).__name__}") from error


def _check_shape(data: bytes) -> None:
    """Walk the data and build nothing: msgspec believes stated lengths, and recurses freely."""
    walker = msgpack.Unpacker(max_buffer_size=len(data) + 1)
    walker.feed(data)
    walker.skip()
