"""The arguments of Ethereum's methods, and its way of writing numbers and bytes."""

from typing import Annotated, Any, overload

from msgspec import Meta, Struct, field

Address = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{40}\Z")]
Hash = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{64}\Z")]
Quantity = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{1,64}\Z")]
Data = Annotated[str, Meta(pattern=r"^0x(?:[0-9a-fA-F]{2})*+\Z")]
Tag = Annotated[
    str, Meta(pattern=r"^(earliest|latest|pending|safe|finalized|0x[0-9a-fA-F]{1,64})\Z")
]
Json = dict[str, Any]

MAX_ALTERNATIVES = 1_000
_Addresses = Annotated[list[Address], Meta(max_length=MAX_ALTERNATIVES)]
_Topics = Annotated[list[Hash | None], Meta(max_length=MAX_ALTERNATIVES)]


class NamedBlock(Struct, rename="camel"):
    """EIP-1898."""

    block_hash: Hash | None = None
    block_number: Tag = "latest"


Block = Tag | NamedBlock | None


class Access(Struct, rename="camel"):
    address: Address
    storage_keys: list[Hash]


class Message(Struct, rename="camel"):
    """Fees and nonces change nothing in a call here, so they are not read."""

    sender: Address | None = field(name="from", default=None)
    to: Address | None = None
    gas: Quantity | None = None
    value: Quantity | None = None
    data: Data | None = None
    input: Data | None = None
    access_list: list[Access] | None = None


class Criteria(Struct, rename="camel"):
    from_block: Tag | None = None
    to_block: Tag | None = None
    block_hash: Hash | None = None
    address: Address | _Addresses | None = None
    topics: Annotated[list[Hash | _Topics | None], Meta(max_length=4)] | None = None


def from_hex(text: str) -> bytes:
    return bytes.fromhex(text[2:])


@overload
def to_hex(data: bytes) -> str: ...
@overload
def to_hex(data: bytes | None) -> str | None: ...
def to_hex(data: bytes | None) -> str | None:
    return None if data is None else f"0x{data.hex()}"
