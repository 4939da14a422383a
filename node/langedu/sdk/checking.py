"""Checking a proof, a transcript or an erasure receipt against the chain spec, offline."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from langedu.errors import InvalidError, TooLargeError
from langedu.ledger.blocks import Header
from langedu.ledger.encoding import Natural
from langedu.ledger.members import Role
from langedu.ledger.proofs import HexHash, HexSignature, NamedMember, RecordProof
from langedu.ledger.signing import Purpose, is_signed
from langedu.ledger.spec import ChainSpec
from langedu.records.badges import Json
from langedu.records.nesting import check_nesting
from langedu.records.parsing import Version, parse_statement
from langedu.records.times import datetime_of
from langedu.sdk import credentials

MAX_FILE_BYTES = 16 * 2**20


class Attribution(Struct, frozen=True, tag_field="kind"):
    """Who put something in which block."""

    network: str
    member: str
    member_id: int
    role: Role
    height: int
    time: datetime


class CheckedRecord(Attribution, frozen=True, tag="record"):
    statement: Json


class Achievement(Struct, frozen=True):
    name: str
    criteria: str
    date: str | None
    results: list[str]


class CheckedTranscript(Attribution, frozen=True, tag="transcript"):
    digest: str
    """What the Credentials contract knows it by."""
    learner: list[str]
    achievements: list[Achievement]
    revocation: str = "unchecked"


class CheckedReceipt(Struct, frozen=True, tag_field="kind", tag="erasure-receipt"):
    network: str
    height: int
    confirmed: list[str]
    unattributed: list[str]
    """Named beside a good signature, but under a key that the chain spec does not give them."""


Checked = CheckedRecord | CheckedTranscript | CheckedReceipt


class _Confirmation(Struct):
    member: str
    signing_key: HexHash
    signature: HexSignature


class _Receipt(Struct):
    height: Natural
    header_hash: HexHash
    confirmations: list[_Confirmation]


def check(data: bytes, spec: ChainSpec) -> Checked:
    """What a file shows. Raises `InvalidError` unless all of it holds."""
    document = _parse(data)
    with _expecting_its_shape():
        if "@context" in document:
            return _check_transcript(document, spec)
        if "confirmations" in document:
            return _check_receipt(msgspec.convert(document, _Receipt), spec)
        return _check_record(document, spec)


def transcript_digest(data: bytes) -> str:
    """What a transcript is revoked by."""
    with _expecting_its_shape():
        return credentials.anchor_of(_parse(data))[1].hex()


@contextmanager
def _expecting_its_shape() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"it is no proof, transcript or erasure receipt: {error}") from error


def _parse(data: bytes) -> Json:
    if len(data) > MAX_FILE_BYTES:
        raise TooLargeError(f"it has over {MAX_FILE_BYTES:,} bytes: is it the right file?")
    check_nesting(data)
    with _expecting_its_shape():
        document = msgspec.json.decode(data, type=Json)
    # Of two equal keys, a person may read one while the other is checked.
    json.loads(data, object_pairs_hook=_refuse_repeats, parse_int=str)
    return document


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise InvalidError("it gives a field twice")


def _attribution(
    spec: ChainSpec, member: NamedMember, header: Header
) -> tuple[str, str, int, Role, int, datetime]:
    time = datetime_of(header.time_ms * 1000)
    return spec.name, member.name, member.id, member.role, header.height, time


def _check_record(document: Json, spec: ChainSpec) -> CheckedRecord:
    if isinstance(version := document.get("version"), int) and version > 1:
        raise InvalidError(f"it has format {version}, and this LangEdu reads format 1: upgrade it")
    proof = msgspec.convert(document, RecordProof)
    header = proof.check(spec)
    statement = parse_statement(proof.statement.encode(), Version.V2)
    return CheckedRecord(*_attribution(spec, proof.member, header), msgspec.to_builtins(statement))


def _check_transcript(document: Json, spec: ChainSpec) -> CheckedTranscript:
    member, digest, header = credentials.check(document, spec)
    try:
        learner = [each["identityHash"] for each in document["credentialSubject"]["identifier"]]
        achievements = [_summary(each) for each in credentials.badges_in(document) or [document]]
    except (KeyError, TypeError, AttributeError) as error:
        raise InvalidError(f"{member.name} signed it, but not as a transcript") from error
    return CheckedTranscript(
        *_attribution(spec, member, header),
        digest.hex(),
        msgspec.convert(learner, list[str]),
        msgspec.convert(achievements, list[Achievement]),
    )


def _summary(badge: Json) -> Json:
    subject = badge["credentialSubject"]
    return {
        "name": subject["achievement"]["name"],
        "criteria": subject["achievement"]["criteria"]["narrative"],
        "date": subject.get("activityEndDate"),
        "results": [each.get("status") or each["value"] for each in subject.get("result", ())],
    }


def _check_receipt(receipt: _Receipt, spec: ChainSpec) -> CheckedReceipt:
    content = (receipt.height, bytes.fromhex(receipt.header_hash))
    founders = {(each.name, each.signing_key) for each in spec.founders.members.values()}
    confirmed, unattributed = set[str](), set[str]()
    for each in receipt.confirmations:
        key, signature = bytes.fromhex(each.signing_key), bytes.fromhex(each.signature)
        if not is_signed(key, signature, Purpose.ERASURE, spec.genesis, content):
            raise InvalidError(f"the confirmation of {each.member} is not for this block")
        (confirmed if (each.member, key) in founders else unattributed).add(each.member)
    if not confirmed:
        raise InvalidError("none of its confirmations is by a key in the chain spec")
    return CheckedReceipt(spec.name, receipt.height, sorted(confirmed), sorted(unattributed))
