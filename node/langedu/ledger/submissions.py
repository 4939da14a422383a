"""Contract transactions, each vouched for by the member whose gas quota it spends."""

from typing import Self

from langedu.errors import InvalidError
from langedu.ledger.encoding import Packed, Signature
from langedu.ledger.members import MemberId, Roster
from langedu.ledger.signing import Purpose, Signer, is_signed


class Submission(Packed, frozen=True, tag="submission"):
    member: MemberId
    transaction: bytes
    """A signed Ethereum transaction, as `eth_sendRawTransaction` takes it."""
    signature: Signature

    @classmethod
    def sign(cls, signer: Signer, transaction: bytes) -> Self:
        return cls(signer.member, transaction, signer.sign(Purpose.SUBMISSION, transaction))

    def check(self, genesis: bytes, roster: Roster) -> None:
        key = roster.member(self.member).signing_key
        if not is_signed(key, self.signature, Purpose.SUBMISSION, genesis, self.transaction):
            raise InvalidError(f"a transaction is not signed by member {self.member}")
