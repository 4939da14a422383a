"""Statements together with their attachments' contents (Communication 1.5.2)."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from langedu.errors import InvalidError, TooLargeError
from langedu.records import multipart
from langedu.records.formats import SHA2
from langedu.records.multipart import Part, media_type
from langedu.records.signatures import MAX_SIGNERS, SIGNATURE, check_signature
from langedu.records.statements import Attachment, Statement

JSON = "application/json"
MAX_SIGNED_BYTES = 32 * 2**20

_HASH = "X-Experience-API-Hash"


def attachments_of(statement: Statement) -> list[Attachment]:
    """Its own, and its sub-statement's."""
    return [*(statement.attachments or ()), *(statement.object.attachments or ())]


def unpack(content_type: str, body: bytes) -> tuple[bytes, dict[str, bytes]]:
    """The statements' JSON, and each attachment's content by its SHA-2 sum in lower case."""
    kind = media_type(content_type)
    if kind == JSON:
        return body, {}
    if kind != "multipart/mixed":
        raise InvalidError(f"Content-Type: send statements as {JSON} or multipart/mixed")
    parts = multipart.split(content_type, body)
    if not parts or media_type(parts[0].headers.get("content-type", "")) != JSON:
        raise InvalidError(f"part 0: must hold the statements, with Content-Type: {JSON}")
    numbered = enumerate(parts[1:], start=1)
    return parts[0].content, {_sum_of(part, f"part {i}"): part.content for i, part in numbered}


def _sum_of(part: Part, name: str) -> str:
    if part.headers.get("content-transfer-encoding", "binary").lower() != "binary":
        raise InvalidError(f"{name}: Content-Transfer-Encoding: must be binary")
    claimed = part.headers.get(_HASH.lower(), "").lower()
    SHA2.check(claimed, f"{name}: {_HASH}")
    if hashlib.new(f"sha{4 * len(claimed)}", part.content).hexdigest() != claimed:
        raise InvalidError(f"{name}: {_HASH}: is not the sum of this part's content")
    return claimed


def pack(statements: bytes, contents: Iterable[tuple[Attachment, bytes]]) -> tuple[str, bytes]:
    """The Content-Type and the body."""
    parts = [Part({"Content-Type": JSON}, statements)]
    for attachment, content in contents:
        headers = {
            "Content-Type": attachment.content_type,
            "Content-Transfer-Encoding": "binary",
            _HASH: attachment.sha2,
        }
        parts.append(Part(headers, content))
    return multipart.join(parts)


def check_attachments(statements: Sequence[Statement], contents: Mapping[str, bytes]) -> None:
    """Each attachment has a content or an address, each content is wanted, and signatures fit."""
    unclaimed, signed_bytes = set(contents), 0
    for index, statement in enumerate(statements):
        if not (statement.attachments or statement.object.attachments):
            continue
        try:
            unclaimed -= _sums_in(statement, contents)
            for signature in _signatures_of(statement, contents):
                # Many statements can name one large part, which is checked for each.
                if (signed_bytes := signed_bytes + len(signature)) > MAX_SIGNED_BYTES:
                    raise TooLargeError("the signatures are too large: send fewer at a time")
                check_signature(statement, signature)
        except InvalidError as error:
            label = f" ({statement.id})" if statement.id else ""
            raise type(error)(f"statement {index}{label}: attachments: {error}") from None
    if unclaimed:
        raise InvalidError(f"no statement has an attachment whose sha2 is {min(unclaimed)}")


def _sums_in(statement: Statement, contents: Mapping[str, bytes]) -> set[str]:
    sums = set()
    for attachment in attachments_of(statement):
        sums.add(sha2 := attachment.sha2.lower())
        if sha2 not in contents and not attachment.file_url:
            raise InvalidError(f"{sha2} needs a fileUrl, or its content in a multipart request")
    return sums


def _signatures_of(statement: Statement, contents: Mapping[str, bytes]) -> list[bytes]:
    """Those that came with it. One that has only a fileUrl is not fetched."""
    signatures = [each for each in statement.attachments or () if each.usage_type == SIGNATURE]
    if any(media_type(each.content_type) != "application/octet-stream" for each in signatures):
        raise InvalidError("a signature's contentType must be application/octet-stream")
    if len(signatures) > MAX_SIGNERS:
        raise TooLargeError(f"a statement may have {MAX_SIGNERS} signatures")
    return [contents[sha2] for each in signatures if (sha2 := each.sha2.lower()) in contents]
