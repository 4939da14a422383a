"""The Credentials contract: which credentials each member has issued and revoked."""

from enum import StrEnum
from typing import NamedTuple

from langedu.evm.abi import Call, Contract, View
from langedu.evm.artifacts import CREDENTIALS

_CONTRACT = Contract(CREDENTIALS)


class Status(StrEnum):
    """In the order of the contract's enum."""

    UNKNOWN = "unknown"
    ISSUED = "issued"
    REVOKED = "revoked"


class Credential(NamedTuple):
    """Times are seconds since 1970, or zero for what has not happened."""

    status: Status
    issued_at: int
    revoked_at: int


def issue(digest: bytes) -> Call:
    """The digest stays on the chain for good, so salt it."""
    return _CONTRACT.call("issue", digest)


def revoke(digest: bytes) -> Call:
    return _CONTRACT.call("revoke", digest)


def status_of(view: View, issuer: int, digest: bytes) -> Credential:
    status, issued_at, revoked_at = _CONTRACT.read(view, "statusOf", issuer, digest)
    return Credential(list(Status)[status], issued_at, revoked_at)
