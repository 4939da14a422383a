"""Ed25519 signatures that name their purpose and their chain, so none can be reused."""

from dataclasses import dataclass
from enum import StrEnum

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from langedu.ledger.encoding import encode


class Purpose(StrEnum):
    BATCH = "batch"
    PROPOSAL = "proposal"
    VOTE = "vote"
    SUBMISSION = "submission"
    ERASURE = "erasure"
    FOLDERS = "folders"


def _message(purpose: Purpose, genesis: bytes, content: object) -> bytes:
    return encode(("langedu", purpose, genesis, content))


@dataclass(frozen=True)
class Signer:
    """One member's voice on the chain whose genesis hash is `genesis`."""

    genesis: bytes
    member: int
    key: SigningKey

    def sign(self, purpose: Purpose, content: object) -> bytes:
        return self.key.sign(_message(purpose, self.genesis, content)).signature


def is_signed(
    public_key: bytes, signature: bytes, purpose: Purpose, genesis: bytes, content: object
) -> bool:
    try:
        VerifyKey(public_key).verify(_message(purpose, genesis, content), signature)
    except BadSignatureError:
        return False
    return True
