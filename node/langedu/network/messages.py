"""What members say to each other, apart from batches, transactions and consensus."""

from typing import Annotated

from msgspec import Meta

from langedu.ledger.encoding import Hash, Natural, Packed, Signature
from langedu.ledger.succession import MAX_BATCHES

MAX_BODIES = 4_096
MAX_FOLDERS = 64


class Status(Packed, frozen=True, tag="status"):
    """Sent on connecting and after each final block."""

    height: Natural
    head: Hash
    clock_ms: Natural
    light: bool
    """A light node has no blocks to serve."""
    block_format: Natural
    """The format version of the sender's last block."""


class GetBatches(Packed, frozen=True, tag="get-batches"):
    digests: Annotated[list[Hash], Meta(max_length=MAX_BATCHES)]


class GetBlocks(Packed, frozen=True, tag="get-blocks"):
    first: Natural
    light: bool
    """Leave out the entries of all batches but the asker's own."""


class Blocks(Packed, frozen=True, tag="blocks"):
    blocks: list[bytes]


class GetBodies(Packed, frozen=True, tag="get-bodies"):
    positions: Annotated[list[Natural], Meta(max_length=MAX_BODIES)]
    with_paths: bool


class Bodies(Packed, frozen=True, tag="bodies"):
    bodies: Annotated[list[tuple[Natural, bytes, list[Hash]]], Meta(max_length=MAX_BODIES)]
    """Position, body and, if asked for, the Merkle path to its batch's entries root."""


class GetDigests(Packed, frozen=True, tag="get-digests"):
    height: Natural
    folders: Annotated[list[bytes], Meta(max_length=MAX_FOLDERS)]


class Digests(Packed, frozen=True, tag="digests"):
    """The hash of each folder's `Listing.positions`, signed with the height and the folders."""

    height: Natural
    digests: Annotated[list[Hash], Meta(max_length=MAX_FOLDERS)]
    signature: Signature


class GetListing(Packed, frozen=True, tag="get-listing"):
    height: Natural
    folder: bytes


class Listing(Packed, frozen=True, tag="listing"):
    height: Natural
    folder: bytes
    positions: list[Natural]


class GetConfirmation(Packed, frozen=True, tag="get-confirmation"):
    height: Natural


class Confirmation(Packed, frozen=True, tag="confirmation"):
    """The sender's word that it has deleted all that the blocks up to this one erase."""

    height: Natural
    signature: Signature
    forwarded_to: Annotated[list[Annotated[str, Meta(max_length=4_096)]], Meta(max_length=256)]
    """The stores that the sender has forwarded records to, where erasure does not reach."""
