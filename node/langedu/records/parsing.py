"""From JSON to valid statements, with errors that name the statement and the field."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.nesting import check_nesting
from langedu.records.rules import check_agent, check_statement
from langedu.records.statements import Agent, Statement, Version

__all__ = [
    "Version",
    "load_statement",
    "parse_agent",
    "parse_each",
    "parse_statement",
    "parse_statements",
]

T = TypeVar("T")

_ONE = msgspec.json.Decoder(Statement)
_PARTS = msgspec.json.Decoder(list[msgspec.Raw])
_AGENT = msgspec.json.Decoder(Agent)
_IS_ARRAY = re.compile(rb"\s*\[")


class _Labelled(msgspec.Struct):
    id: str


def load_statement(data: bytes) -> Statement:
    """Decode a statement that was validated before it was stored."""
    return _ONE.decode(data)


def parse_statement(data: bytes, version: Version) -> Statement:
    """Decode and validate one JSON object. A broken rule raises FieldError."""
    check_nesting(data)
    statement = _decode_strictly(_ONE, data)
    check_statement(statement, version)
    return statement


def parse_statements(data: bytes, version: Version) -> list[Statement]:
    """Decode and validate one statement or an array of them: all or none."""
    return list(parse_each(data, version))


def parse_each(data: bytes, version: Version) -> Iterator[Statement]:
    """`parse_statements`, one at a time, so that each is used while it is in the CPU's cache."""
    check_nesting(data)
    parts = map(bytes, _decode(_PARTS, data)) if _IS_ARRAY.match(data) else [data]
    ids = set()
    for index, part in enumerate(parts):
        try:
            statement = _decode_strictly(_ONE, part)
            check_statement(statement, version)
            identity = statement.id.lower() if statement.id else index
            if identity in ids:
                raise FieldError("id", "is repeated in this batch")
        except FieldError as error:
            raise InvalidError(f"statement {index}{_label(part)}: {error}") from None
        ids.add(identity)
        yield statement


def parse_agent(data: bytes | str) -> Agent:
    """Decode and validate an agent or a group, as in the `agent` query parameter."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    check_nesting(data)
    try:
        agent = _decode_strictly(_AGENT, data)
    except FieldError as error:
        raise error.within("agent") from None
    check_agent(agent, "agent")
    return agent


def _decode(decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise FieldError.of(error) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FieldError("", f"not valid JSON in UTF-8: {error}") from None


def _decode_strictly(decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    value = _decode(decoder, data)
    # msgspec keeps the last of two equal keys, and the colon that goes missing gives that away.
    if data.count(b":") != msgspec.json.encode(value).count(b":"):
        json.loads(data, object_pairs_hook=_refuse_repeated_keys, parse_int=str)
    return value


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    seen = set()
    for key, _ in pairs:
        if key in seen:
            raise FieldError(key[:80], "is given twice in one object")
        seen.add(key)


def _label(statement: bytes) -> str:
    try:
        return f" ({msgspec.json.decode(statement, type=_Labelled).id[:40]})"
    except (msgspec.DecodeError, UnicodeError):
        return ""
