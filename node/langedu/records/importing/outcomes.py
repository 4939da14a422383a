"""What reading a file yields. Lines count from 1, as an editor or a spreadsheet shows them."""

from collections.abc import Mapping

from msgspec import Struct


class Row(Struct, frozen=True, gc=False):
    """A valid statement, as JSON, with an id and a timestamp."""

    line: int
    statement: bytes
    contents: Mapping[str, bytes] | None = None
    """Of its attachments, by SHA-2 sum in lower case."""


class Rejected(Struct, frozen=True, gc=False):
    """A row that should have been a record, and why it is not."""

    line: int
    field: str
    reason: str
    raw: str


class Skipped(Struct, frozen=True, gc=False):
    """A row that holds no record, through no fault."""

    line: int
    reason: str


class Notice(Struct, frozen=True, gc=False):
    """How the file was understood, or what was repaired."""

    text: str


Outcome = Row | Rejected | Skipped | Notice
