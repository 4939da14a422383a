"""What members say to each other, apart from batches, transactions and consensus."""

from typing import Annotated

from msgspec import Meta

from langedu.ledger.encoding import Hash, Natural, Packed, Signature
from langedu.ledger.succession import MAX_BATCHES

MAX_BODIES = 4_096


class Status(Packed, frozen=True, tag="status"):
    """Sent on connecting and after each final block."""

    height: Natural
    clock_ms: Natural


class GetBatches(Packed, frozen=True, tag="get-batches"):
    digests: Annotated[list[Hash], Meta(max_length=MAX_BATCHES)]


class GetBlocks(Packed, frozen=True, tag="get-blocks"):
    first: Natural


class Blocks(Packed, frozen=True, tag="blocks"):
    blocks: list[bytes]


class GetBodies(Packed, frozen=True, tag="get-bodies"):
    positions: Annotated[list[Natural], Meta(max_length=MAX_BODIES)]


class Bodies(Packed, frozen=True, tag="bodies"):
    bodies: Annotated[list[tuple[Natural, bytes]], Meta(max_length=MAX_BODIES)]


class GetConfirmation(Packed, frozen=True, tag="get-confirmation"):
    height: Natural


class Confirmation(Packed, frozen=True, tag="confirmation"):
    """The sender's word that it has deleted all that the blocks up to this one erase."""

    height: Natural
    signature: Signature
