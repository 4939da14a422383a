"""The chain spec: what every node of one network must agree on before the first block."""

from functools import cached_property
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from langedu.errors import InvalidError
from langedu.ledger.encoding import END, encode, sha256
from langedu.ledger.members import Member, Role, Roster

_Positive = Annotated[int, Meta(gt=0, lt=2**62)]
_Key = Annotated[str, Meta(pattern="^([0-9a-fA-F]{64})?" + END)]
MEMBER_NAME = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}" + END
ENDPOINT = r"^([!-.0-~]{1,240}:[0-9]{1,5})?" + END
KIB, MIB, GIB = 2**10, 2**20, 2**30


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    entry_bytes: _Positive = 1 * MIB
    batch_bytes: _Positive = 2 * MIB
    block_bytes: _Positive = 8 * MIB
    transaction_bytes: _Positive = 128 * KIB
    block_gas: _Positive = 4_000_000
    daily_bytes: _Positive = 16 * GIB
    daily_gas: _Positive = 2_000_000_000
    clock_skew_ms: _Positive = 60_000

    def __post_init__(self) -> None:
        if not self.entry_bytes <= self.batch_bytes <= self.block_bytes <= 16 * MIB:
            raise ValueError(
                "sizes must keep to entry_bytes <= batch_bytes <= block_bytes <= 16 MiB"
            )


class Timeouts(_Table, frozen=True):
    block_interval_ms: _Positive = 100
    """The shortest time from one block to the next."""
    propose_ms: _Positive = 1_500
    vote_ms: _Positive = 300
    per_round_ms: _Positive = 500
    cap_ms: _Positive = 10_000
    gossip_ms: _Positive = 500
    """How long an undecided validator waits before it resends what its peers lack."""


class Founder(_Table, frozen=True):
    """A member at genesis. A template leaves its keys empty."""

    name: Annotated[str, Meta(pattern=MEMBER_NAME)]
    role: Role
    validator: bool = True
    endpoint: Annotated[str, Meta(pattern=ENDPOINT)] = ""
    signing_key: _Key = ""
    encryption_key: _Key = ""
    account: Annotated[str, Meta(pattern="^(0x[0-9a-fA-F]{40})?" + END)] = ""

    def member(self, member_id: int) -> Member:
        if not (self.signing_key and self.encryption_key and self.account):
            raise InvalidError(f"the chain spec gives no keys for {self.name}: it is a template")
        return Member(
            id=member_id,
            name=self.name,
            role=self.role,
            validator=self.validator,
            signing_key=bytes.fromhex(self.signing_key),
            encryption_key=bytes.fromhex(self.encryption_key),
            account=bytes.fromhex(self.account.removeprefix("0x")),
            endpoint=self.endpoint,
        )


class ChainSpec(_Table, frozen=True, kw_only=True, dict=True):
    version: Literal[1] = 1
    name: str
    magic: Annotated[str, Meta(pattern="^[0-9a-fA-F]{8}" + END)]
    chain_id: Annotated[int, Meta(ge=0, lt=2**53)] = 0
    """Founding draws one at random where a template gives none."""
    limits: Limits = Limits()
    timeouts: Timeouts = Timeouts()
    members: tuple[Founder, ...]

    def __post_init__(self) -> None:
        names = [member.name.casefold() for member in self.members]
        keys = [member.signing_key.lower() for member in self.members if member.signing_key]
        if len(set(names)) != len(names) or len(set(keys)) != len(keys):
            raise ValueError("two members have the same name or the same key")

    @property
    def is_template(self) -> bool:
        return not any(member.signing_key for member in self.members)

    @cached_property
    def magic_number(self) -> bytes:
        return bytes.fromhex(self.magic)

    @cached_property
    def founders(self) -> Roster:
        return Roster(founder.member(i) for i, founder in enumerate(self.members, start=1))

    @cached_property
    def genesis(self) -> bytes:
        """The hash that names this chain. Timeouts are left out: nodes may differ in them."""
        members = list(self.founders.members.values())
        limits = msgspec.structs.astuple(self.limits)
        identity = (self.version, self.name, self.magic_number, self.chain_id)
        return sha256(encode((*identity, limits, members)))
