"""Who belongs to the network, and who votes."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from langedu.errors import InvalidError, NotFoundError
from langedu.ledger import merkle
from langedu.ledger.encoding import Packed, PublicKey, encode, sha256

MemberId = Annotated[int, Meta(ge=1, lt=2**23)]
Account = Annotated[bytes, Meta(min_length=20, max_length=20)]


class Role(StrEnum):
    FAMILY = "family"
    SCHOOL = "school"
    COMMUNITY = "community"
    VENUE = "venue"
    TRAINING_CLASS = "training-class"
    WELFARE_HOME = "welfare-home"
    PUBLIC_PLACE = "public-place"
    TRAVEL = "travel"


class Member(Packed, frozen=True):
    """A node admitted to the network. Its id is permanent; its keys can be replaced."""

    id: MemberId
    name: str
    role: Role
    validator: bool
    signing_key: PublicKey
    encryption_key: PublicKey
    account: Account
    endpoint: str
    """`host:port`, or empty for a member that only dials out."""

    @property
    def leaf(self) -> bytes:
        return member_leaf(self.id, self.name, self.role, self.signing_key)


def member_leaf(member: int, name: str, role: Role, signing_key: bytes) -> bytes:
    """What a header says of a member. It leaves out the endpoint, which a proof must not show."""
    return encode((member, name, role, signing_key))


class ValidatorSet:
    """The signing keys of the members that vote at one height. Each has one vote."""

    def __init__(self, keys: Iterable[tuple[int, bytes]]) -> None:
        self.keys = dict(sorted(keys))
        if not self.keys:
            raise InvalidError("a network needs at least one validator")
        self.ids = tuple(self.keys)
        self.hash = sha256(encode(list(self.keys.items())))

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, member: object) -> bool:
        return member in self.keys

    @property
    def quorum(self) -> int:
        """More than two thirds. This is 2f+1 only where there are exactly 3f+1 validators."""
        return len(self) * 2 // 3 + 1

    @property
    def tolerated(self) -> int:
        """The most validators that may be faulty: under a third."""
        return (len(self) - 1) // 3

    def proposer(self, height: int, round_: int) -> int:
        return self.ids[(height + round_) % len(self)]


class Roster:
    """The members at one height."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = {member.id: member for member in members}
        self.validators = ValidatorSet(
            (member.id, member.signing_key) for member in self.members.values() if member.validator
        )

    @cached_property
    def leaves(self) -> list[bytes]:
        return [self.members[member].leaf for member in sorted(self.members)]

    @cached_property
    def root(self) -> bytes:
        return merkle.root(self.leaves)

    def member(self, member_id: int) -> Member:
        if member_id not in self.members:
            raise InvalidError(f"{member_id} is not a member's id")
        return self.members[member_id]

    def named(self, name: str) -> Member:
        for member in self.members.values():
            if member.name.casefold() == name.casefold():
                return member
        names = ", ".join(member.name for member in self.members.values())
        raise NotFoundError(f"no member is named {name!r}; the members are {names}")

    def with_key(self, signing_key: bytes) -> Member | None:
        return next((m for m in self.members.values() if m.signing_key == signing_key), None)
