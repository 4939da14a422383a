"""The Consent contract: who may read a learner's records, and what is erased.

Times are seconds since 1970, as in a contract. A grant's expiry of zero means never.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from eth_hash.auto import keccak

from langedu.evm.abi import CODEC, Call, Contract, View
from langedu.evm.artifacts import CONSENT
from langedu.evm.receipts import Receipt
from langedu.evm.transactions import sign_digest

MAX_POSITIONS = 2_000
"""The most records that one `erase_records` takes."""

_CONTRACT = Contract(CONSENT)
_NO_LEARNER = bytes(32)
_DOMAIN_TYPE = b"EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
_CLAIM_TYPE = b"Claim(bytes20 folder,bytes32 learner,address guardian,bytes32 encryptionKey)"


class Guardian(NamedTuple):
    account: bytes
    encryption_key: bytes


class Grant(NamedTuple):
    member: int
    expiry: int
    recorders: tuple[int, ...] = ()
    """The members whose folders it covers. Empty covers every folder, later ones too."""


@dataclass(frozen=True)
class Access:
    learner: bytes | None
    erased: bool
    guardians: list[Guardian]
    grants: list[Grant]


@dataclass(frozen=True)
class Learner:
    """A learner with no guardians is erased or unknown."""

    erased: bool
    guardians: list[Guardian]
    folders: list[bytes]
    grants: list[Grant]


class NoticeKind(StrEnum):
    CLAIMED = "claimed"
    DETACHED = "detached"
    GUARDIAN_ADDED = "guardian-added"
    GUARDIAN_REMOVED = "guardian-removed"
    GRANTED = "granted"
    REVOKED = "revoked"
    RECORDS_ERASED = "records-erased"
    FOLDER_ERASED = "folder-erased"
    LEARNER_ERASED = "learner-erased"


_NOTICE_KINDS = {kind.title().replace("-", ""): kind for kind in NoticeKind}


@dataclass(frozen=True)
class Notice:
    """Something that a learner's guardians should hear of. Its kind says which fields are set."""

    kind: NoticeKind
    learner: bytes
    folder: bytes | None = None
    guardian: bytes | None = None
    member: int | None = None
    expiry: int | None = None
    positions: tuple[int, ...] = ()


def new_learner(guardian: bytes) -> bytes:
    """A random pseudonym that only this account can be the first to claim a folder for."""
    salt = secrets.token_bytes(16)
    return salt + keccak(guardian + salt)[:16]


def sign_claim(
    invitation_key: bytes, chain_id: int, folder: bytes, learner: bytes, guardian: Guardian
) -> bytes:
    """The invitation's EIP-712 signature, which is good for this claim and no other."""
    domain = CODEC.encode(
        ["bytes32", "bytes32", "bytes32", "uint256", "address"],
        [keccak(_DOMAIN_TYPE), keccak(b"LangEdu Consent"), keccak(b"1"), chain_id, CONSENT.address],
    )
    claimed = CODEC.encode(
        ["bytes32", "bytes20", "bytes32", "address", "bytes32"],
        [keccak(_CLAIM_TYPE), folder, learner, *guardian],
    )
    signature = sign_digest(invitation_key, keccak(b"\x19\x01" + keccak(domain) + keccak(claimed)))
    return signature[:64] + bytes([27 + signature[64]])


def invite(folder: bytes, invitation: bytes, expiry: int) -> Call:
    """`invitation` is the account of the one-time key."""
    return _CONTRACT.call("invite", folder, invitation, expiry)


def claim(folder: bytes, learner: bytes, encryption_key: bytes, signature: bytes) -> Call:
    """`learner` is one that the sender guards, or comes from `new_learner`."""
    return _CONTRACT.call("claim", folder, learner, encryption_key, signature)


def detach(folder: bytes) -> Call:
    return _CONTRACT.call("detach", folder)


def add_guardian(learner: bytes, guardian: Guardian) -> Call:
    return _CONTRACT.call("addGuardian", learner, guardian)


def remove_guardian(learner: bytes, account: bytes) -> Call:
    return _CONTRACT.call("removeGuardian", learner, account)


def transfer(learner: bytes, adult: Guardian) -> Call:
    return _CONTRACT.call("transfer", learner, adult)


def grant(learner: bytes, member: int, expiry: int = 0, recorders: Sequence[int] = ()) -> Call:
    return _CONTRACT.call("grant", learner, member, expiry, list(recorders))


def revoke(learner: bytes, member: int) -> Call:
    return _CONTRACT.call("revoke", learner, member)


def erase_learner(learner: bytes) -> Call:
    return _CONTRACT.call("eraseLearner", learner)


def erase_folder(folder: bytes) -> Call:
    return _CONTRACT.call("eraseFolder", folder)


def erase_records(folder: bytes, positions: Sequence[int]) -> Call:
    return _CONTRACT.call("eraseRecords", folder, list(positions))


def access_of(view: View, folder: bytes) -> Access:
    """Who besides its recorder may read a folder. A grantee may since have left the network."""
    learner_id, erased, guardians, grants = _CONTRACT.read(view, "accessOf", folder)
    return Access(
        learner=None if learner_id == _NO_LEARNER else learner_id,
        erased=erased,
        guardians=list(map(Guardian._make, guardians)),
        grants=list(map(Grant._make, grants)),
    )


def learner(view: View, learner_id: bytes) -> Learner:
    erased, guardians, folders, grants = _CONTRACT.read(view, "learnerOf", learner_id)
    return Learner(
        erased, list(map(Guardian._make, guardians)), list(folders), list(map(Grant._make, grants))
    )


def changed_folders(receipts: Iterable[Receipt]) -> list[bytes]:
    """The folders whose access these transactions changed, erased ones included, each once."""
    events = _CONTRACT.events(receipts, "FolderChanged")
    return list(dict.fromkeys(event.fields["folder"] for event in events))


def erased_folders(receipts: Iterable[Receipt]) -> list[tuple[bytes, bytes]]:
    """Learners and folders. An unclaimed folder's learner is all zeros."""
    events = _CONTRACT.events(receipts, "FolderErased")
    return [(event.fields["learner"], event.fields["folder"]) for event in events]


def erased_records(receipts: Iterable[Receipt]) -> list[tuple[bytes, tuple[int, ...]]]:
    """Folders and positions. The contract cannot see entries: erase only those in the folder."""
    events = _CONTRACT.events(receipts, "RecordsErased")
    return [(event.fields["folder"], event.fields["positions"]) for event in events]


def notices(receipts: Iterable[Receipt]) -> list[Notice]:
    return [
        Notice(_NOTICE_KINDS[name], **fields)
        for name, fields in _CONTRACT.events(receipts, *_NOTICE_KINDS)
        if fields["learner"] != _NO_LEARNER
    ]
