"""Batches: one member's consecutive entries under one signature."""

import struct
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, Self

from msgspec import Meta
from msgspec.structs import astuple, replace

from langedu.errors import InvalidError
from langedu.ledger import merkle
from langedu.ledger.encoding import ZERO_HASH, Hash, Natural, Packed, Signature, sha256
from langedu.ledger.entries import (
    check_body,
    commitment_of,
    is_detached,
    positions_of,
)
from langedu.ledger.members import MemberId, Roster
from langedu.ledger.signing import Purpose, Signer, is_signed

# Fixed widths, not msgpack, so that a contract can read a leaf of the activity root.
_LEAF = struct.Struct(">IQQII32s32s64s")
_Count = Annotated[int, Meta(ge=1, lt=2**32)]


class BatchHeader(Packed, frozen=True):
    member: MemberId
    number: Natural
    first: Natural
    """The position of the first entry."""
    count: _Count
    size: _Count
    """The bytes of all the bodies, which count against the member's quota."""
    previous: Hash
    entries_root: Hash
    signature: Signature

    @classmethod
    def from_leaf(cls, leaf: bytes) -> Self:
        return cls(*_LEAF.unpack(leaf))

    @property
    def leaf(self) -> bytes:
        return _LEAF.pack(*astuple(self))

    @property
    def digest(self) -> bytes:
        return sha256(self.leaf)

    @property
    def signed_part(self) -> bytes:
        return self.leaf[: -len(self.signature)]

    @property
    def positions(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def tip(self) -> "Tip":
        return Tip(self.number, self.digest, self.positions.stop)


class Tip(NamedTuple):
    """Where a member's line of batches ends."""

    number: int
    digest: bytes
    end: int

    @classmethod
    def empty(cls, member: int) -> Self:
        return cls(0, ZERO_HASH, positions_of(member).start)

    def leads_to(self, header: BatchHeader) -> bool:
        follows = (header.number, header.previous) == (self.number + 1, self.digest)
        return follows and header.first >= self.end


class Batch(Packed, frozen=True, tag="batch"):
    header: BatchHeader
    entries: list[bytes]
    """Bodies, or the bare commitment where a body is detached."""


class CheckedBatch(NamedTuple):
    """A batch whose entries are known to match its header."""

    header: BatchHeader
    entries: list[bytes]
    commitments: list[bytes]

    @property
    def batch(self) -> Batch:
        return Batch(self.header, self.entries)

    def rows(self) -> Iterator[tuple[int, bytes, bytes]]:
        """Each entry's position, commitment and content."""
        return zip(self.header.positions, self.commitments, self.entries, strict=True)


def sign_batch(
    signer: Signer, tip: Tip, first: int, commitments: Sequence[bytes], size: int
) -> BatchHeader:
    root = merkle.root(commitments)
    header = BatchHeader(
        signer.member, tip.number + 1, first, len(commitments), size, tip.digest, root, bytes(64)
    )
    return replace(header, signature=signer.sign(Purpose.BATCH, header.signed_part))


def check_signature(header: BatchHeader, genesis: bytes, roster: Roster) -> None:
    key = roster.member(header.member).signing_key
    if not is_signed(key, header.signature, Purpose.BATCH, genesis, header.signed_part):
        raise InvalidError(f"batch {header.number} is not signed by member {header.member}")


def check_entries(batch: Batch) -> CheckedBatch:
    header, name = batch.header, f"batch {batch.header.number} of member {batch.header.member}"
    own_positions = positions_of(header.member)
    if header.first not in own_positions or header.positions[-1] not in own_positions:
        raise InvalidError(f"{name} takes another member's positions")
    commitments = list(map(commitment_of, batch.entries))
    if len(commitments) != header.count or merkle.root(commitments) != header.entries_root:
        raise InvalidError(f"the entries of {name} do not match their commitments")
    bodies = [entry for entry in batch.entries if not is_detached(entry)]
    if len(bodies) == header.count and sum(map(len, bodies)) != header.size:
        raise InvalidError(f"{name} misstates its size")
    for body in bodies:
        check_body(body, header.member)
    return CheckedBatch(header, batch.entries, commitments)
