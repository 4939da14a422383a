"""Proofs that an outsider checks with the chain spec alone. Bytes are lower-case hexadecimal.

A proof holds nothing that checking could do without, so changing any field makes it fail.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

from langedu.errors import InvalidError
from langedu.ledger import merkle
from langedu.ledger.batches import BatchHeader
from langedu.ledger.blocks import FORMAT_VERSION, Header
from langedu.ledger.encoding import END, Natural, decode, encode, sha256
from langedu.ledger.members import MemberId, Role, ValidatorSet, member_leaf
from langedu.ledger.spec import MEMBER_NAME, ChainSpec
from langedu.ledger.submissions import Submission
from langedu.ledger.votes import Certificate

_HEX = "^([0-9a-f]{2})*" + END
Hex = Annotated[str, Meta(pattern=_HEX, max_length=1_024)]
HexSalt = Annotated[str, Meta(pattern=_HEX, min_length=32, max_length=32)]
HexHash = Annotated[str, Meta(pattern=_HEX, min_length=64, max_length=64)]
HexSignature = Annotated[str, Meta(pattern=_HEX, min_length=128, max_length=128)]
HexBatch = Annotated[str, Meta(pattern=_HEX, min_length=312, max_length=312)]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Branch(Part, frozen=True):
    """The way from a leaf to a Merkle root, lowest sibling first."""

    index: Natural
    path: Annotated[list[HexHash], Meta(max_length=32)]

    @classmethod
    def of(cls, leaves: Sequence[bytes], index: int) -> Self:
        """A root does not fix a tree's size, so the leaf is numbered as if the tree were full."""
        path = merkle.inclusion_path(leaves, index)
        return cls(merkle.turns(index, len(leaves)), [each.hex() for each in path])

    @property
    def siblings(self) -> list[bytes]:
        return list(map(bytes.fromhex, self.path))

    @property
    def full_size(self) -> int:
        return 1 << len(self.path)

    def joins(self, leaf: bytes, root: bytes, size: int | None = None) -> bool:
        size = self.full_size if size is None else size
        digest = merkle.leaf_hash(leaf)
        return merkle.verify_inclusion(digest, self.index, size, self.siblings, root)


class SignedHeader(Part, frozen=True):
    header: Hex
    round: Natural
    signatures: list[tuple[MemberId, HexSignature]]
    """Exactly a quorum, by ascending member id."""

    @classmethod
    def of(cls, header: Header, certificate: Certificate, validators: ValidatorSet) -> Self:
        quorum = sorted(certificate.signatures)[: validators.quorum]
        return cls(encode(header).hex(), certificate.round, [(m, s.hex()) for m, s in quorum])

    @property
    def decoded(self) -> Header:
        return decode(bytes.fromhex(self.header), Header)

    def check(self, spec: ChainSpec, validators: ValidatorSet, after: int) -> Header:
        header = self.decoded
        if header.version != FORMAT_VERSION:
            raise InvalidError(f"block format {header.version} is unknown: upgrade LangEdu")
        if header.height <= after:
            raise InvalidError("the blocks are out of order")
        if len(self.signatures) > validators.quorum or self.signatures != sorted(self.signatures):
            raise InvalidError(f"block {header.height} needs exactly a quorum, in order of id")
        signatures = tuple((member, bytes.fromhex(each)) for member, each in self.signatures)
        header_hash = sha256(bytes.fromhex(self.header))
        Certificate(self.round, signatures).check(
            spec.genesis, validators, header.height, header_hash
        )
        return header


class Handover(Part, frozen=True):
    """A block that changes the validators, and those who vote after it."""

    block: SignedHeader
    validators: list[tuple[MemberId, HexHash]]


class FinalBlock(Part, frozen=True):
    """A header, and all that leads to it from the chain spec."""

    genesis: HexHash
    handovers: list[Handover]
    block: SignedHeader

    def check(self, spec: ChainSpec) -> Header:
        if self.genesis != spec.genesis.hex():
            raise InvalidError(f"it is from another network than this chain spec's ({spec.name})")
        validators, height = spec.founders.validators, 0
        for handover in self.handovers:
            header = handover.block.check(spec, validators, after=height)
            keys = [(member, bytes.fromhex(key)) for member, key in handover.validators]
            validators, height = ValidatorSet(keys), header.height
            if validators.hash != header.next_validators or keys != list(validators.keys.items()):
                raise InvalidError(f"block {height} hands over to other validators")
        return self.block.check(spec, validators, after=height)


class NamedMember(Part, frozen=True):
    """A member as a block's header knows it."""

    id: MemberId
    name: Annotated[str, Meta(pattern=MEMBER_NAME)]
    role: Role
    signing_key: HexHash
    branch: Branch

    def check(self, header: Header) -> None:
        leaf = member_leaf(self.id, self.name, self.role, bytes.fromhex(self.signing_key))
        if not self.branch.joins(leaf, header.members_root):
            raise InvalidError(f"block {header.height} knows no such member as {self.name}")


class RecordProof(Part, frozen=True):
    """That one member put one statement in a final block."""

    format: Literal["langedu-record-proof"]
    version: Literal[1]
    statement: str
    """The xAPI statement's JSON, exactly as it was sealed."""
    salt: HexSalt
    rest_hash: HexHash
    """SHA-256 of all that follows the digest in the entry's body."""
    entry_branch: Branch
    batch: HexBatch
    batch_branch: Branch
    member: NamedMember
    chain: FinalBlock

    @property
    def salted(self) -> bytes:
        return bytes.fromhex(self.salt) + self.statement.encode(errors="surrogatepass")

    @property
    def commitment(self) -> bytes:
        return sha256(sha256(self.salted) + bytes.fromhex(self.rest_hash))

    def for_contract(self) -> tuple[int, bytes, int, int, list[bytes], int, list[bytes]]:
        """The `RecordProof` struct that LearningRecords.sol takes beside the commitment."""
        batch, entry = self.batch_branch, self.entry_branch
        height, leaf = self.chain.block.decoded.height, bytes.fromhex(self.batch)
        return (
            height,
            leaf,
            batch.index,
            batch.full_size,
            batch.siblings,
            entry.index,
            entry.siblings,
        )

    def check(self, spec: ChainSpec) -> Header:
        header, leaf = self.chain.check(spec), bytes.fromhex(self.batch)
        if not self.batch_branch.joins(leaf, header.activity_root):
            raise InvalidError(f"the batch is not in block {header.height}")
        batch = BatchHeader.from_leaf(leaf)
        if not self.entry_branch.joins(self.commitment, batch.entries_root, batch.count):
            raise InvalidError("the record is not the one that its batch holds")
        self.member.check(header)
        if self.member.id != batch.member:
            raise InvalidError(f"{self.member.name} is not the member that recorded it")
        return header


class Anchor(Part, frozen=True):
    """That a member put a salted digest in a final block, and which key was then its own.

    So a key that has been replaced cannot vouch for anything new.
    """

    version: Literal[1]
    salt: HexSalt
    submission: Hex
    submission_branch: Branch
    member: NamedMember
    chain: FinalBlock

    def check(self, spec: ChainSpec, digest: bytes) -> Header:
        header, leaf = self.chain.check(spec), bytes.fromhex(self.submission)
        if not self.submission_branch.joins(leaf, header.transaction_root):
            raise InvalidError(f"the transaction is not in block {header.height}")
        self.member.check(header)
        submission = decode(leaf, Submission)
        if submission.member != self.member.id or digest not in submission.transaction:
            raise InvalidError(f"{self.member.name} did not anchor this in block {header.height}")
        return header
