"""multipart/mixed (RFC 2046, 5.1) on bytes, which is how attachments travel.

The standard library's parser splits content into lines, which is slow on megabytes of binary.
"""

import re
import secrets
from collections.abc import Iterable
from email.message import Message
from typing import NamedTuple

from langedu.errors import InvalidError, TooLargeError

MAX_PARTS = 10_000
MAX_HEADER_BYTES = 4_096

_BOUNDARY = re.compile(r"[ -~]{1,200}")
_FOLD = re.compile(rb"\r\n(?=[ \t])")


class Part(NamedTuple):
    headers: dict[str, str]
    """`split` gives their names in lower case."""
    content: bytes


def media_type(content_type: str) -> str:
    """A Content-Type less its parameters."""
    return content_type.partition(";")[0].strip().lower()


def split(content_type: str, body: bytes) -> list[Part]:
    header = Message()
    header["Content-Type"] = content_type
    boundary = header.get_param("boundary")
    if not isinstance(boundary, str) or not _BOUNDARY.fullmatch(boundary):
        raise InvalidError("Content-Type: multipart/mixed needs a boundary")
    _, *sections = (b"\r\n" + body).split(b"\r\n--" + boundary.encode(), MAX_PARTS + 1)
    parts: list[Part] = []
    for section in sections:
        if section.startswith(b"--"):
            return parts
        if len(parts) == MAX_PARTS:
            raise TooLargeError(f"a request may have {MAX_PARTS:,} parts: send fewer at a time")
        parts.append(_part(section.lstrip(b" \t"), len(parts)))
    raise InvalidError(f"the body does not end with CRLF and --{boundary}--")


def _part(section: bytes, index: int) -> Part:
    end = section.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES)
    if end < 0 or not section.startswith(b"\r\n"):
        raise InvalidError(f"part {index}: needs headers and an empty line, each ending in CRLF")
    headers = {}
    for line in _FOLD.sub(b"", section[:end]).decode("latin-1").split("\r\n")[1:]:
        name, colon, value = line.partition(":")
        if not colon:
            raise InvalidError(f"part {index}: {line[:40]!r} is not a header")
        headers[name.strip().lower()] = value.strip()
    return Part(headers, section[end + 4 :])


def join(parts: Iterable[Part]) -> tuple[str, bytes]:
    """The Content-Type and the body."""
    boundary = secrets.token_hex(16)
    pieces = []
    for headers, content in parts:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        pieces += [f"--{boundary}\r\n{lines}\r\n".encode(), content, b"\r\n"]
    pieces.append(f"--{boundary}--\r\n".encode())
    return f"multipart/mixed; boundary={boundary}", b"".join(pieces)
