"""Blocks.

magic number | size | header | activity count | activity list | transactions | erased positions
| commit certificate
"""

import struct
from collections.abc import Iterable

from langedu.errors import InvalidError
from langedu.ledger import merkle
from langedu.ledger.batches import Batch, BatchHeader
from langedu.ledger.encoding import Hash, Natural, Packed, decode, encode, sha256
from langedu.ledger.submissions import Submission
from langedu.ledger.votes import Certificate

FORMAT_VERSION = 1
_FRAME = struct.Struct(">4sI")


class Header(Packed, frozen=True):
    version: Natural
    chain_id: Natural
    height: Natural
    previous: Hash
    time_ms: Natural
    proposer: Natural
    activity_root: Hash
    transaction_root: Hash
    erasure_root: Hash
    state_root: Hash
    members_root: Hash
    """Of the members as they were before this block: those who may sign its content."""
    next_validators: Hash

    @property
    def hash(self) -> bytes:
        return sha256(encode(self))


class Outline(Packed, frozen=True):
    """A block without entries or certificate: what is proposed, and what a vote log keeps."""

    header: Header
    batches: tuple[BatchHeader, ...]
    submissions: tuple[Submission, ...]
    erased: tuple[Natural, ...]

    @property
    def hash(self) -> bytes:
        return self.header.hash

    @property
    def activity_count(self) -> int:
        return sum(batch.count for batch in self.batches)

    def matches_header(self) -> bool:
        """Whether the header's hash stands for this content, and so for no other."""
        return (
            self.header.activity_root == activity_root(self.batches)
            and self.header.transaction_root == transaction_root(self.submissions)
            and self.header.erasure_root == erasure_root(self.erased)
        )


class Block(Packed, frozen=True):
    header: Header
    activity_count: Natural
    activities: tuple[Batch, ...]
    submissions: tuple[Submission, ...]
    erased: tuple[Natural, ...]
    certificate: Certificate

    @property
    def outline(self) -> Outline:
        headers = tuple(batch.header for batch in self.activities)
        return Outline(self.header, headers, self.submissions, self.erased)


def activity_root(batches: Iterable[BatchHeader]) -> bytes:
    return merkle.root(batch.leaf for batch in batches)


def transaction_root(submissions: Iterable[Submission]) -> bytes:
    return merkle.root(map(encode, submissions))


def erasure_root(positions: Iterable[int]) -> bytes:
    return merkle.root(position.to_bytes(8) for position in positions)


def encode_block(block: Block, magic: bytes) -> bytes:
    content = encode(block)
    return _FRAME.pack(magic, len(content)) + content


def decode_block(data: bytes, magic: bytes) -> Block:
    if len(data) < _FRAME.size or not data.startswith(magic):
        raise InvalidError(f"a block does not start with this chain's magic number {magic.hex()}")
    _, size = _FRAME.unpack_from(data)
    if size != len(data) - _FRAME.size:
        raise InvalidError(f"a block claims {size} bytes, and has {len(data) - _FRAME.size}")
    block = decode(data[_FRAME.size :], Block)
    if block.activity_count != block.outline.activity_count:
        raise InvalidError(f"block {block.header.height} misstates its activity count")
    return block
