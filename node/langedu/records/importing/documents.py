"""The objects in a JSON or JSON Lines file, one at a time, each with its line."""

import json
import re
from collections.abc import Iterator

import msgspec

from langedu.errors import InvalidError
from langedu.records.importing.files import HEAD_SIZE, MAX_LINE, TextFile
from langedu.records.nesting import check_nesting

_PROPERTY = r'"\w+"\s*:\s*(?:"[^"]*"|\w+)'  # such as a StatementResult's "more"
# All that may come between two statements in arrays and StatementResults.
_BETWEEN = re.compile(
    rf'(?:[\s,\[\]}}\ufeff]++|{_PROPERTY}|\{{\s*+(?:{_PROPERTY}\s*,\s*)*+"statements"\s*:\s*\[)*+'
)
_LINES = re.compile(r"\s*+\{[^\r\n]*+(?:(?<=\})|(?<![\[{])\s*[\r\n]\{|(?<=[ \t])[\r\n]+\{)")
_scan = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


class _Wrapper(msgspec.Struct):
    """A StatementResult, or a Caliper envelope."""

    statements: list[msgspec.Raw] | None = None
    data: list[msgspec.Raw] | None = None


_unwrap = msgspec.json.Decoder(_Wrapper | list[msgspec.Raw]).decode


def is_json(text: TextFile) -> bool:
    """JSON under a comment or a code fence counts, so that the error is about that line."""
    return re.match(r"(?:(?://|```).*+)?\s*+(?:\{|\[\s*[{\]])", text.head) is not None


def objects(text: TextFile) -> Iterator[tuple[int, bytes]]:
    """A bad line of JSON Lines is passed on to be rejected; other bad JSON raises."""
    first_line_ends = "\n" in text.head.lstrip() or len(text.head) < HEAD_SIZE // 4
    by_line = first_line_ends and _LINES.match(text.head)
    for line, value in enumerate(text.lines(), 1) if by_line else _values(text):
        if data := value.strip().encode():
            for part in _parts(data):
                yield line, part


def _parts(data: bytes) -> list[bytes]:
    if not (data.startswith(b"[") or b'"statements"' in data or b'"data"' in data):
        return [data]
    try:
        check_nesting(data)
        found = _unwrap(data)
    except (InvalidError, msgspec.DecodeError):
        return [data]
    if isinstance(found, list):
        found = _Wrapper(found)
    parts = found.data if found.statements is None else found.statements
    return [data] if parts is None else [bytes(part) for part in parts]


def _values(text: TextFile) -> Iterator[tuple[int, str]]:
    with text.open() as stream:
        buffer, line, position, unclosed = "", 1, 0, 0
        while True:
            chunk = stream.read(HEAD_SIZE)
            buffer, position = buffer[position:] + chunk, 0
            check_nesting(buffer.encode())
            while True:
                start = found.end() if (found := _BETWEEN.match(buffer, position)) else position
                first_line = line + buffer.count("\n", position, start)
                try:
                    if not buffer.startswith("{", start):
                        raise json.JSONDecodeError("Expecting an object", buffer, start)
                    end = _scan(buffer, start)[1]
                except json.JSONDecodeError as error:
                    if chunk and len(buffer) - position < MAX_LINE:
                        break
                    unclosed += _opened(buffer[position:start])
                    if start == len(buffer) and not chunk and not unclosed:
                        return
                    raise InvalidError(
                        f"line {first_line + buffer.count(chr(10), start, error.pos)} is not valid "
                        f"JSON, is cut short, or is over {MAX_LINE >> 20} MiB ({error.msg})"
                    ) from None
                unclosed += _opened(buffer[position:start])
                yield first_line, buffer[start:end]
                line, position = first_line + buffer.count("\n", start, end), end


def _opened(between: str) -> int:
    return between.count("[") - between.count("]")
