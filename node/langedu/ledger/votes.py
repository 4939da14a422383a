"""Signed votes, and the certificate that a quorum of precommits makes."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Self

from langedu.errors import InvalidError
from langedu.ledger.encoding import Hash, Natural, Packed, Signature
from langedu.ledger.members import MemberId, ValidatorSet
from langedu.ledger.signing import Purpose, Signer, is_signed


class VoteKind(IntEnum):
    PREVOTE = 1
    PRECOMMIT = 2


class Vote(Packed, frozen=True, tag="vote"):
    kind: VoteKind
    height: Natural
    round: Natural
    block: Hash | None
    """The header hash voted for, or None for the paper's nil."""
    validator: MemberId
    signature: Signature

    @classmethod
    def sign(
        cls, signer: Signer, kind: VoteKind, height: int, round_: int, block: bytes | None
    ) -> Self:
        signature = signer.sign(Purpose.VOTE, (kind, height, round_, block))
        return cls(kind, height, round_, block, signer.member, signature)

    def is_genuine(self, genesis: bytes, validators: ValidatorSet) -> bool:
        key = validators.keys.get(self.validator)
        content = (self.kind, self.height, self.round, self.block)
        return key is not None and is_signed(key, self.signature, Purpose.VOTE, genesis, content)


class Certificate(Packed, frozen=True):
    """The precommits that made a block final."""

    round: Natural
    signatures: tuple[tuple[MemberId, Signature], ...]

    @classmethod
    def of(cls, round_: int, precommits: Iterable[Vote]) -> Self:
        return cls(round_, tuple(sorted((vote.validator, vote.signature) for vote in precommits)))

    def check(self, genesis: bytes, validators: ValidatorSet, height: int, block: bytes) -> None:
        signers = {validator for validator, _ in self.signatures}
        if len(signers) != len(self.signatures):
            raise InvalidError(f"the certificate of block {height} repeats a signer")
        if len(signers) < validators.quorum:
            raise InvalidError(
                f"the certificate of block {height} has {len(signers)} signatures, "
                f"and needs {validators.quorum}"
            )
        for validator, signature in self.signatures:
            vote = Vote(VoteKind.PRECOMMIT, height, self.round, block, validator, signature)
            if not vote.is_genuine(genesis, validators):
                raise InvalidError(f"member {validator} is no validator who signed block {height}")
