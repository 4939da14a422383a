"""What validators send each other and keep in their vote logs."""

from typing import Self

from langedu.ledger.blocks import Outline
from langedu.ledger.encoding import Hash, Natural, Packed, Signature
from langedu.ledger.members import MemberId, ValidatorSet
from langedu.ledger.signing import Purpose, Signer, is_signed
from langedu.ledger.votes import Certificate, Vote, VoteKind


class Proposal(Packed, frozen=True, tag="proposal"):
    round: Natural
    valid_round: Natural | None
    """The round of the polka that this block is proposed again for. None is the paper's -1."""
    outline: Outline
    validator: MemberId
    signature: Signature

    @classmethod
    def sign(cls, signer: Signer, round_: int, valid_round: int | None, outline: Outline) -> Self:
        content = (outline.header.height, round_, valid_round, outline.hash)
        signature = signer.sign(Purpose.PROPOSAL, content)
        return cls(round_, valid_round, outline, signer.member, signature)

    @property
    def height(self) -> int:
        return self.outline.header.height

    def is_genuine(self, genesis: bytes, validators: ValidatorSet) -> bool:
        """Whether the round's proposer signed it, and the outline is the one that it signed."""
        if self.validator != validators.proposer(self.height, self.round):
            return False
        key = validators.keys[self.validator]
        content = (self.height, self.round, self.valid_round, self.outline.hash)
        return (
            (self.valid_round is None or self.valid_round < self.round)
            and is_signed(key, self.signature, Purpose.PROPOSAL, genesis, content)
            and self.outline.matches_header()
        )


Signed = Vote | Proposal


class Quorum(Packed, frozen=True, tag="quorum"):
    """A quorum of like votes. It counts whole, whatever else its signers have voted for."""

    kind: VoteKind
    height: Natural
    block: Hash | None
    certificate: Certificate

    def votes(self) -> list[Vote]:
        return [
            Vote(self.kind, self.height, self.certificate.round, self.block, validator, signature)
            for validator, signature in self.certificate.signatures
        ]


class Summary(Packed, frozen=True, tag="summary"):
    """An undecided validator says what it holds, so that its peers wake and send the rest."""

    height: Natural
    round: Natural
    proposals: tuple[tuple[Natural, Hash], ...]
    votes: tuple[tuple[Natural, VoteKind, Hash | None, tuple[MemberId, ...]], ...]


class Inquiry(Packed, frozen=True, tag="inquiry"):
    """A validator that lost its vote log asks for a `Testimony`."""


class Testimony(Packed, frozen=True, tag="testimony"):
    height: Natural
    """The height that the sender is deciding: one above its tip."""
    has_log: bool
    signed: tuple[Signed, ...]
    """What the sender holds that the inquirer signed."""


class Resumed(Packed, frozen=True, tag="resumed"):
    """The first entry of a log that replaces a lost one."""

    height: Natural
    adopted: tuple[Signed, ...]


Message = Vote | Proposal | Quorum | Summary | Inquiry | Testimony
LogEntry = Vote | Proposal | Resumed
