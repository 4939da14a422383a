"""Entries: a commitment that stays on the chain, and a body that can be deleted.

    body       = digest (32) | kind (1) | folder (20) | key generation (8) | payload
    commitment = SHA-256(digest | SHA-256(all that follows the digest))

The digest is salted and the salt is inside the payload, so a commitment without its body says
nothing, and one record can be proved without a key.
"""

import secrets
import struct
from collections.abc import Callable
from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

from langedu.errors import InvalidError

COMMITMENT_BYTES = 32
RECIPIENT_BYTES = 32
SERIAL_BITS = 40

_LABEL = struct.Struct(">32sB20sQ")
PAYLOAD_OFFSET = _LABEL.size


class Kind(IntEnum):
    RECORD = 1
    ENVELOPE = 2
    PUBLIC = 3


_SHORTEST_BODY = {
    Kind.RECORD: PAYLOAD_OFFSET,
    Kind.ENVELOPE: PAYLOAD_OFFSET + RECIPIENT_BYTES,
    Kind.PUBLIC: PAYLOAD_OFFSET,
}


class Label(NamedTuple):
    """What every node can read of a body."""

    digest: bytes
    kind: int
    folder: bytes
    generation: int


def make_body(digest: bytes, kind: Kind, folder: bytes, generation: int, payload: bytes) -> bytes:
    return _LABEL.pack(digest, kind, folder, generation) + payload


unpack_label: Callable[[bytes], tuple[bytes, int, bytes, int]] = _LABEL.unpack_from
"""`label_of` as a plain tuple, for loops over every entry."""


def label_of(body: bytes) -> Label:
    return Label._make(_LABEL.unpack_from(body))


def recipient_of(envelope: bytes) -> bytes:
    return envelope[PAYLOAD_OFFSET : PAYLOAD_OFFSET + RECIPIENT_BYTES]


def is_detached(entry: bytes) -> bool:
    """An entry travels as its body or, once that is erased, as its commitment alone."""
    return len(entry) == COMMITMENT_BYTES


def commitment_of(entry: bytes) -> bytes:
    if len(entry) == COMMITMENT_BYTES:
        return entry
    return sha256(entry[:32] + sha256(entry[32:]).digest()).digest()


def check_body(body: bytes, author: int) -> None:
    """Check all that can be checked without a key."""
    if len(body) < PAYLOAD_OFFSET:
        raise InvalidError("a body is cut short")
    _, kind, folder, generation = _LABEL.unpack_from(body)
    if kind not in _SHORTEST_BODY or len(body) < _SHORTEST_BODY[kind] or generation >> 63:
        raise InvalidError("a body is malformed")
    # A guardian's node passes keys on, so an envelope may be for anyone's folder.
    if kind != Kind.ENVELOPE and owner_of(folder) != author:
        raise InvalidError(f"member {author} wrote into a folder of member {owner_of(folder)}")


def new_folder(member: int) -> bytes:
    return member.to_bytes(4) + secrets.token_bytes(16)


def public_folder(member: int) -> bytes:
    return member.to_bytes(4) + bytes(16)


def owner_of(folder: bytes) -> int:
    return int.from_bytes(folder[:4])


def positions_of(member: int) -> range:
    """The positions of a member's entries. A position names one entry on every node, for good."""
    return range(member << SERIAL_BITS, (member + 1) << SERIAL_BITS)


def author_of(position: int) -> int:
    return position >> SERIAL_BITS
