"""Running a block's transactions, and reading off who the members are and who may read what."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from langedu.errors import InvalidError
from langedu.evm import consent, membership
from langedu.evm.abi import View
from langedu.evm.consent import NoticeKind
from langedu.evm.machine import Execution, Machine, Moment, Receipt, Storage
from langedu.evm.transactions import Transaction
from langedu.ledger.blocks import Outline
from langedu.ledger.entries import owner_of
from langedu.ledger.members import Roster
from langedu.ledger.spec import ChainSpec
from langedu.ledger.succession import Head
from langedu.store.folders import Access, Folders, Reader

_GIVES_OR_TAKES_ACCESS = {
    NoticeKind.CLAIMED,
    NoticeKind.GUARDIAN_ADDED,
    NoticeKind.GUARDIAN_REMOVED,
    NoticeKind.GRANTED,
    NoticeKind.REVOKED,
}


@dataclass(frozen=True)
class Members:
    """The Membership contract's state."""

    roster: Roster
    names: Mapping[int, str]
    """Removed members' too."""
    former_keys: Mapping[int, Sequence[bytes]]

    @classmethod
    def read(cls, view: View) -> Self:
        roster = Roster(membership.members(view))
        return cls(roster, membership.member_names(view), membership.former_encryption_keys(view))

    def id_of(self, name: str) -> int:
        """A present or removed member's id."""
        ids = (member for member, each in self.names.items() if each.casefold() == name.casefold())
        return next(ids, None) or self.roster.named(name).id

    def key_of(self, member: int) -> bytes | None:
        return self.roster.members[member].encryption_key if member in self.roster.members else None

    def keys_ever_of(self, member: int) -> set[bytes | None]:
        return {self.key_of(member), *self.former_keys.get(member, ())}


@dataclass(frozen=True)
class Overlay:
    """The state as it would be after writes that are not stored."""

    below: Storage
    writes: Mapping[bytes, bytes]

    def state_node(self, key: bytes) -> bytes | None:
        return self.writes.get(key) or self.below.state_node(key)

    def activity_root(self, height: int) -> bytes | None:
        return self.below.activity_root(height)

    def header_hash(self, height: int) -> bytes | None:
        return self.below.header_hash(height)


def execute(machine: Machine, spec: ChainSpec, head: Head, outline: Outline) -> Execution:
    header = outline.header
    transactions = [Transaction.decode(s.transaction, spec.chain_id) for s in outline.submissions]
    execution = machine.execute(
        head.state_root, Moment(header.height, header.time_ms), transactions
    )
    if execution.state_root != header.state_root:
        raise InvalidError(f"block {header.height} has a wrong state root")
    return execution


def access_changes(
    folders: Folders, view: View, execution: Execution, before: Members, after: Members, time_s: int
) -> dict[bytes, Access]:
    """The new access to each folder that a transaction, an expiry or a member's change affects.

    The contract is read once for each learner whom a transaction changed, which its gas paid for.
    """
    affected = folders.with_grant_due(time_s)
    for member in membership.changed_members(execution.receipts):
        if (key := before.key_of(member)) and key != after.key_of(member):
            affected += folders.read_by(key)
    changes = {
        folder.name: Access(
            folder.learner, readers=_current(folders.readers(folder), after, time_s)
        )
        for folder in affected
    }
    return dict(sorted((changes | _transacted(view, execution.receipts, after, time_s)).items()))


def _transacted(
    view: View, receipts: Sequence[Receipt], members: Members, time_s: int
) -> dict[bytes, Access]:
    # What is neither a learner's nor erased by the end of the block has been detached.
    changes = dict.fromkeys(consent.changed_folders(receipts), Access())
    notices = consent.notices(receipts)
    for pseudonym in {each.learner for each in notices if each.kind in _GIVES_OR_TAKES_ACCESS}:
        learner = consent.learner(view, pseudonym)
        for folder in changes.keys() & learner.folders:
            readers = _current(_readers(learner, owner_of(folder)), members, time_s)
            changes[folder] = Access(pseudonym, readers=readers)
    gone = {each.learner for each in notices if each.kind is NoticeKind.LEARNER_ERASED}
    for pseudonym, folder in consent.erased_folders(receipts):
        changes[folder] = Access(erased=True, with_learner=pseudonym in gone)
    return changes


def _readers(learner: consent.Learner, recorder: int) -> Iterator[Reader]:
    """Members' keys are left for `_current` to fill in."""
    yield from (Reader(guardian.encryption_key) for guardian in learner.guardians)
    # The recorder is listed so that guardians hand its keys back after it has lost its own.
    yield Reader(b"", recorder)
    for member, expiry, recorders in learner.grants:
        if not recorders or recorder in recorders:
            yield Reader(b"", member, min(expiry, 2**62) or None)


def _current(readers: Iterable[Reader], members: Members, time_s: int) -> tuple[Reader, ...]:
    """Those who are neither expired nor removed, each with their present key."""
    return tuple(
        Reader(key, member, expiry)
        for known, member, expiry in readers
        if (key := members.key_of(member) if member else known) and (not expiry or expiry > time_s)
    )
