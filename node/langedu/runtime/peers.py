"""The connected members, and the messages that pass between them."""

from collections.abc import Iterable

from langedu import consensus
from langedu.ledger.batches import Batch
from langedu.ledger.encoding import encode
from langedu.ledger.submissions import Submission
from langedu.network import messages
from langedu.network.transport import Transport

PeerMessage = (
    consensus.Message
    | Batch
    | Submission
    | messages.Status
    | messages.GetBatches
    | messages.GetBlocks
    | messages.Blocks
    | messages.GetBodies
    | messages.Bodies
    | messages.GetDigests
    | messages.Digests
    | messages.GetListing
    | messages.Listing
    | messages.GetConfirmation
    | messages.Confirmation
)

_BUSY_BYTES = 16 * 2**20


class Peers:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.connected: set[int] = set()

    def send(self, member: int, message: PeerMessage) -> None:
        self.send_all([member], message)

    def send_all(self, members: Iterable[int], message: PeerMessage) -> None:
        if recipients := self.connected.intersection(members):
            data = encode(message)
            for member in recipients:
                self.transport.send(member, data)

    def is_busy(self, member: int) -> bool:
        """Whether so much is queued for the peer that its requests should go unanswered."""
        return self.transport.backlog(member) > _BUSY_BYTES
