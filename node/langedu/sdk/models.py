"""What the node's /api answers with. Hashes, keys and accounts are hexadecimal."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Model(Struct, frozen=True):
    pass


class Status(Model, frozen=True):
    height: int
    header_hash: str
    entries: int
    """How many entries the final blocks hold."""
    pending: int
    """This node's acknowledged records and catalogue items that are not final yet."""
    peers: int
    network: str
    chain_id: int
    member: str | None
    """None until the network has admitted this node."""
    validator: bool
    problems: list[str]
    """Whatever keeps this node from doing its part, in plain words."""


class Refusal(Model, frozen=True):
    index: int
    reason: str
    conflict: bool = False
    """Whether the reason is that another statement has its id."""


class Imported(Model, frozen=True):
    stored: int
    repeated: int
    erased: int
    """Skipped because these very records were erased."""
    refused: list[Refusal]


class Published(Model, frozen=True):
    stored: int
    skipped: int


class LearnerRecord(Model, frozen=True):
    id: str
    member: str
    """Who recorded it."""
    height: int | None
    """None until it is final."""
    timestamp: str | None
    """None if it is undated."""
    verb: str
    resource: str | None
    title: str | None
    score: float | None
    statement: dict[str, Any]


class Records(Model, frozen=True):
    records: list[LearnerRecord]
    next: int | None
    """The `start` of the next page, if there is one."""


class Recommended(Model, frozen=True):
    resource: str
    title: str
    score: float
    reason: str


class Recommendations(Model, frozen=True):
    recommendations: list[Recommended]
    known: bool
    """False if this node has no learner of that name, and so answered as for a newcomer."""


class Plugin(Model, frozen=True):
    name: str
    kind: str
    package: str
    version: str
    state: str
    height: int | None
    error: str | None


class Plugins(Model, frozen=True):
    plugins: list[Plugin]


class Trained(Model, frozen=True):
    plugin: str
    height: int
    seconds: float
    peak_memory_bytes: int


class BlockHeader(Model, frozen=True):
    version: int
    chain_id: int
    height: int
    previous: str
    time: datetime
    proposer: str
    activity_root: str
    transaction_root: str
    erasure_root: str
    state_root: str
    members_root: str
    next_validators: str


class BlockSummary(Model, frozen=True):
    hash: str
    header: BlockHeader
    activity_count: int
    transaction_count: int
    erased_count: int


class Blocks(Model, frozen=True):
    blocks: list[BlockSummary]


class Activity(Model, frozen=True):
    position: int
    member: str
    commitment: str
    kind: str
    """`record`, `envelope`, `public`, or `detached` where the body is gone."""
    content: dict[str, Any] | None
    """None where this node has no key."""


class Block(BlockSummary, frozen=True):
    magic: str
    size: int
    activities: list[Activity]
    signers: list[str]


class Invitation(Model, frozen=True):
    code: str
    expires: datetime


class Grant(Model, frozen=True):
    member: str
    expires: datetime | None
    recorders: list[str]
    """Whose records it covers. Empty covers everyone's."""


class Consent(Model, frozen=True):
    """Who records a learner, and who else may read."""

    learner: str
    """A name for the learner that this caller can use."""
    recorders: list[str]
    guardians: list[str]
    grants: list[Grant]


class Wards(Model, frozen=True):
    account: str
    card: str
    """What another guardian needs to add this one. It holds no secret."""
    learners: list[Consent]


class Notice(Model, frozen=True):
    time: datetime
    learner: str
    text: str


class Notices(Model, frozen=True):
    notices: list[Notice]


class Confirmation(Model, frozen=True):
    member: str
    signing_key: str
    signature: str


class ErasureReceipt(Model, frozen=True):
    erased: str
    """What was erased, in plain words."""
    height: int
    header_hash: str
    confirmations: list[Confirmation]
    awaited: list[str]
    """Members that have not confirmed yet. They erase when they next catch up."""
    forwarded_to: list[str]
    """Where the confirming members have forwarded records. Erasure does not reach there."""


class Retention(Model, frozen=True):
    days: int | None
    due: int
    """How many of this node's own records are older."""


class Member(Model, frozen=True):
    id: int
    name: str
    role: str
    validator: bool
    endpoint: str
    account: str
    connected: bool


class Proposal(Model, frozen=True):
    id: int
    summary: str
    status: str
    proposer: str
    approvals: list[str]
    needed: int
    expires: datetime
    outlook: str
    """How many failures the validators survive once it is enacted."""


class Members(Model, frozen=True):
    members: list[Member]
    proposals: list[Proposal]
    outlook: str


class Done(Model, frozen=True):
    message: str
