"""What a Learning Record Store adds to a statement, and when two statements are the same."""

import re
import uuid
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET

from langedu.records.statements import Agent, Statement, Version
from langedu.records.times import format_time, parse_time

__all__ = ["comparable", "complete", "format_time", "parse_time", "same_statement", "stamp"]

_encode = msgspec.json.Encoder().encode
_SECONDS = re.compile(r"[.,](\d+)S")
_SET_BY_THE_STORE = ("id", "stored", "authority", "version")


def complete(statement: Statement, authority: Agent, version: Version = Version.V1) -> bytes:
    """Fill in the store's own properties but for the time, in place, and return the JSON."""
    if statement.id is UNSET:
        statement.id = str(uuid.uuid4())
    if statement.version is UNSET:
        statement.version = "1.0.0" if version is Version.V1 else "2.0.0"
    if version is Version.V2:  # which has the store convert timestamps to UTC
        for event in (statement, statement.object):
            if event.timestamp and not event.timestamp.endswith(("Z", "+00:00")):
                event.timestamp = format_time(parse_time(event.timestamp))
    statement.stored = UNSET
    statement.authority = authority
    return _encode(statement)


def stamp(completed: bytes, stored_us: int, *, has_timestamp: bool) -> bytes:
    """Add the stored time, which is also the timestamp of a statement that has none."""
    second, microsecond = divmod(stored_us, 1_000_000)
    stored = b'"%b.%06dZ"' % (_format_second(second), microsecond)
    if has_timestamp:
        return b'%b,"stored":%b}' % (completed[:-1], stored)
    return b'%b,"timestamp":%b,"stored":%b}' % (completed[:-1], stored, stored)


@lru_cache(maxsize=1)
def _format_second(second: int) -> bytes:
    return format_time(second * 1_000_000).removesuffix(".000Z").encode()


def same_statement(stored: Statement, sent: Statement) -> bool:
    """Whether, ids apart, they differ only as xAPI lets a statement change (Data 2.3.1)."""
    ours, theirs = comparable(stored), comparable(sent)
    if sent.timestamp is UNSET:
        ours.pop("timestamp", None)
    return ours == theirs


def comparable(statement: Statement) -> dict[str, Any]:
    """The statement as plain data, less all that a comparison ignores."""
    plain: dict[str, Any] = msgspec.to_builtins(statement)
    for name in _SET_BY_THE_STORE:
        plain.pop(name, None)
    return _essence(plain)


def _essence(part: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _value(name, value)
        for name, value in part.items()
        if name not in ("display", "definition", "attachments")
        and (name != "objectType" or value not in ("Agent", "Activity"))
    } | ({"id": part["id"].lower()} if part.get("objectType") == "StatementRef" else {})


def _value(name: str, value: Any) -> Any:
    match name:
        case "extensions" | "score":
            return _typed(value)
        case "timestamp":
            return parse_time(value) // 1000
        case "duration":
            return _SECONDS.sub(
                lambda found: f".{found[1][:2]}".rstrip("0").rstrip(".") + "S", value
            )
        case "registration" | "mbox_sha1sum" | "language":
            return value.lower()
        case "mbox":
            mailbox, _, domain = value.rpartition("@")
            return f"{mailbox}@{domain.lower()}"
        case "member":
            return sorted(msgspec.json.encode(_essence(member)) for member in value)
    if isinstance(value, list):
        return [_value("", each) for each in value]
    return _essence(value) if isinstance(value, dict) else value


def _typed(value: Any) -> Any:
    """In JSON 1 is 1.0 and is not true. Make that so, whether compared or encoded."""
    if isinstance(value, dict):
        return {name: _typed(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return (value,) if isinstance(value, bool) else value
