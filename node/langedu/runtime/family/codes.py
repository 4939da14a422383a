"""Invitations and guardians' cards, as text that survives being typed or pasted."""

import binascii
from base64 import b32decode, b32encode
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

from langedu.errors import InvalidError
from langedu.ledger.encoding import Hash, Natural, Packed, PublicKey, decode, encode, sha256
from langedu.ledger.members import Account

_CHECKSUM_BYTES = 4


class Invitation(Packed, frozen=True):
    version: Literal[1]
    chain_id: Natural
    key: Hash
    folders: Annotated[
        tuple[Annotated[bytes, Meta(min_length=20, max_length=20)], ...], Meta(min_length=1)
    ]
    height: Natural
    """The block by which it was registered."""


class Card(Packed, frozen=True):
    version: Literal[1]
    account: Account
    encryption_key: PublicKey


C = TypeVar("C", Invitation, Card)


def to_text(code: Invitation | Card) -> str:
    data = encode(code)
    return b32encode(data + sha256(data)[:_CHECKSUM_BYTES]).decode().rstrip("=").lower()


def from_text(text: str, kind: type[C]) -> C:
    letters = "".join(text.replace("-", " ").split())
    try:
        data = b32decode(letters + "=" * (-len(letters) % 8), casefold=True, map01="l")
        content, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
        if checksum == sha256(content)[:_CHECKSUM_BYTES]:
            return decode(content, kind)
    except (binascii.Error, ValueError, InvalidError):
        pass
    raise InvalidError(f"that is no {kind.__name__.lower()} code: check that all of it was copied")
