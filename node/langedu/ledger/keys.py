"""The key pairs that one 32-byte secret stands for."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

from nacl.public import PrivateKey
from nacl.signing import SigningKey

SECRET_BYTES = 32


def derive(secret: bytes, purpose: str) -> bytes:
    return blake2b(purpose.encode(), key=secret, person=b"langedu", digest_size=32).digest()


@dataclass(frozen=True)
class Keys:
    """A node's keys, or a guardian's."""

    secret: bytes = field(repr=False)

    @cached_property
    def signing(self) -> SigningKey:
        """Signs batches and votes, and identifies the node to its peers."""
        return SigningKey(derive(self.secret, "signing"))

    @cached_property
    def encryption(self) -> PrivateKey:
        """Opens envelopes."""
        return PrivateKey(derive(self.secret, "encryption"))

    @cached_property
    def account(self) -> bytes:
        """The secp256k1 key that signs contract transactions."""
        return derive(self.secret, "account")
