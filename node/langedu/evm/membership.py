"""The Membership contract: who may connect, record and vote."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from langedu.errors import NotFoundError
from langedu.evm.abi import Call, Contract, View
from langedu.evm.artifacts import MEMBERSHIP
from langedu.evm.receipts import Receipt
from langedu.ledger.members import Member, Role

_CONTRACT = Contract(MEMBERSHIP)
_PAGE = 64


# `Role` and these two list their values in the order of the contract's enums.
class Action(StrEnum):
    ADMIT = "admit"
    REMOVE = "remove"
    SET_VALIDATOR = "set-validator"
    REPLACE_KEYS = "replace-keys"
    SET_ENDPOINT = "set-endpoint"


class Status(StrEnum):
    UNKNOWN = "unknown"
    OPEN = "open"
    ENACTED = "enacted"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


@dataclass(frozen=True)
class Proposal:
    id: int
    action: Action
    status: Status
    proposer: int
    expiry: int
    """Seconds since 1970."""
    subject: Member
    """Only the fields that the action sets have a meaning, and the id unless it admits."""
    approvals: tuple[int, ...]
    needed: int


class _Row(NamedTuple):
    """The contract's `Member` struct."""

    id: int = 0
    role: int = 0
    validator: bool = False
    removed: bool = False
    account: bytes = bytes(20)
    signing_key: bytes = bytes(32)
    encryption_key: bytes = bytes(32)
    name: str = ""
    endpoint: str = ""

    @property
    def member(self) -> Member:
        fields: dict[str, Any] = {name: getattr(self, name) for name in Member.__struct_fields__}
        fields["role"] = list(Role)[self.role]
        return Member(**fields)


def _row_of(member: Member) -> _Row:
    fields: dict[str, Any] = {name: getattr(member, name) for name in Member.__struct_fields__}
    return _Row(**fields)._replace(role=list(Role).index(member.role))


def found(founders: Iterable[Member]) -> Call:
    return _CONTRACT.call("found", list(map(_row_of, founders)))


def propose_admit(member: Member) -> Call:
    """The contract gives the member its id, whatever `member.id` says."""
    return _propose(Action.ADMIT, _row_of(member)._replace(id=0))


def propose_remove(member: int) -> Call:
    return _propose(Action.REMOVE, _Row(member))


def propose_validator(member: int, validator: bool) -> Call:
    return _propose(Action.SET_VALIDATOR, _Row(member, validator=validator))


def propose_keys(member: int, signing_key: bytes, encryption_key: bytes, account: bytes) -> Call:
    keys = _Row(member, account=account, signing_key=signing_key, encryption_key=encryption_key)
    return _propose(Action.REPLACE_KEYS, keys)


def propose_endpoint(member: int, endpoint: str) -> Call:
    return _propose(Action.SET_ENDPOINT, _Row(member, endpoint=endpoint))


def _propose(action: Action, subject: _Row) -> Call:
    return _CONTRACT.call("propose", list(Action).index(action), subject)


def vote(proposal: int) -> Call:
    return _CONTRACT.call("vote", proposal)


def cancel(proposal: int) -> Call:
    return _CONTRACT.call("cancel", proposal)


def set_endpoint(endpoint: str) -> Call:
    """Change the sender's own endpoint, with no vote."""
    return _CONTRACT.call("setEndpoint", endpoint)


def members(view: View) -> list[Member]:
    """The current members, by id."""
    return [row.member for row in _rows(view) if not row.removed]


def member(view: View, member_id: int) -> Member | None:
    """One current member. With `changed_members`, this keeps a large roster up to date."""
    rows = [row for row in _page(view, member_id, 1) if not row.removed]
    return rows[0].member if rows else None


def member_names(view: View) -> dict[int, str]:
    """The names of all members, removed ones included."""
    return {row.id: row.name for row in _rows(view)}


def former_encryption_keys(view: View) -> dict[int, list[bytes]]:
    """Each member's keys that are out of use, oldest first. A removed member's all are."""
    rows = list(_rows(view))
    (replaced,) = _CONTRACT.read(view, "formerEncryptionKeys", [row.id for row in rows])
    former = {}
    for row, keys in zip(rows, replaced, strict=True):
        # A member may have gone back to a key that it had before.
        former[row.id] = [key for key in keys if key != row.encryption_key]
        if row.removed:
            former[row.id].append(row.encryption_key)
    return former


def _rows(view: View) -> Iterator[_Row]:
    first = 1
    while True:
        page = _page(view, first, _PAGE)
        yield from page
        if len(page) < _PAGE:
            return
        first += _PAGE


def _page(view: View, first: int, count: int) -> list[_Row]:
    (page,) = _CONTRACT.read(view, "members", first, count)
    return list(map(_Row._make, page))


def proposal(view: View, proposal_id: int) -> Proposal:
    stored, approvals, needed = _CONTRACT.read(view, "proposalOf", proposal_id)
    action, status, proposer, expiry, subject = stored
    if list(Status)[status] is Status.UNKNOWN:
        raise NotFoundError(f"there is no proposal {proposal_id}")
    return Proposal(
        id=proposal_id,
        action=list(Action)[action],
        status=list(Status)[status],
        proposer=proposer,
        expiry=expiry,
        subject=_Row._make(subject).member,
        approvals=tuple(sorted(approvals)),
        needed=needed,
    )


def proposals(view: View, limit: int = 100) -> list[Proposal]:
    """The latest proposals, whatever their status, oldest first."""
    (count,) = _CONTRACT.read(view, "proposalCount")
    return [proposal(view, i) for i in range(1, count + 1)[max(0, count - limit) :]]


def proposed(receipts: Iterable[Receipt]) -> list[int]:
    """The ids of the proposals that these transactions made."""
    return [event.fields["proposal"] for event in _CONTRACT.events(receipts, "Proposed")]


def changed_members(receipts: Iterable[Receipt]) -> set[int]:
    return {event.fields["member"] for event in _CONTRACT.events(receipts, "MemberChanged")}


def changed(receipts: Iterable[Receipt]) -> bool:
    return bool(changed_members(receipts))
