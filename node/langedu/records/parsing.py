"""From JSON to valid statements, with errors that name the statement and the field."""

import json
import re
from typing import Any, TypeVar

import msgspec

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.nesting import check_nesting
from langedu.records.rules import check_agent, check_statement
from langedu.records.statements import Agent, Statement, Version

__all__ = ["Version", "load_statement", "parse_agent", "parse_statement", "parse_statements"]

T = TypeVar("T")

_ONE = msgspec.json.Decoder(Statement)
_MANY = msgspec.json.Decoder(list[Statement])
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
    statement = _decode(_ONE, data)
    check_statement(statement, version)
    return statement


def parse_statements(data: bytes, version: Version) -> list[Statement]:
    """Decode and validate one statement or an array of them: all or none."""
    check_nesting(data)
    batch = data if _IS_ARRAY.match(data) else b"[%b]" % data
    try:
        statements = _decode(_MANY, batch)
        for statement in statements:
            check_statement(statement, version)
    except FieldError as error:
        raise _blame(batch, version) or error from None
    if batch is not data and len(statements) != 1:
        raise InvalidError("send one statement as a JSON object, or several in an array")
    first_with: dict[str, int] = {}
    for index, statement in enumerate(statements):
        if statement.id and first_with.setdefault(statement.id.lower(), index) != index:
            raise InvalidError(f"statement {index} ({statement.id}): id: is repeated in this batch")
    return statements


def parse_agent(data: bytes | str) -> Agent:
    """Decode and validate an agent or a group, as in the `agent` query parameter."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    check_nesting(data)
    try:
        agent = _decode(_AGENT, data)
    except FieldError as error:
        raise error.within("agent") from None
    check_agent(agent, "agent")
    return agent


def _decode(decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    try:
        value = decoder.decode(data)
    except msgspec.ValidationError as error:
        raise FieldError.of(error) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FieldError("", f"not valid JSON in UTF-8: {error}") from None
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


def _blame(batch: bytes, version: Version) -> InvalidError | None:
    """Go through a refused batch one statement at a time, to name the first at fault."""
    try:
        parts = msgspec.json.decode(batch, type=list[msgspec.Raw])
    except msgspec.DecodeError:
        return None
    for index, part in enumerate(parts):
        try:
            parse_statement(bytes(part), version)
        except FieldError as error:
            try:
                label = f" ({msgspec.json.decode(part, type=_Labelled).id[:40]})"
            except (msgspec.DecodeError, UnicodeError):
                label = ""
            return InvalidError(f"statement {index}{label}: {error}")
    return None
