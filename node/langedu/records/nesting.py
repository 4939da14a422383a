"""A bound on the depth of JSON, taken before decoding it.

Importing the EVM raises the recursion limit so far that deep input would crash the decoder.
"""

import re

from langedu.errors import TooLargeError

MAX_DEPTH = 64

_AS_PARENTHESES = bytes.maketrans(b"[{]}", b"(())")
_ALL_ELSE = bytes(set(range(256)) - set(b'[]{}"'))
_STRING = re.compile(rb'"[^"]*"')


def check_nesting(data: bytes) -> None:
    """Refuse JSON that is nested more than MAX_DEPTH deep, in time linear in its size."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    shape = data.translate(_AS_PARENTHESES, _ALL_ELSE)
    if shape.count(b"(") <= MAX_DEPTH:
        return
    shape = _STRING.sub(b"", shape.replace(b'""', b""))
    depth = 0
    while b"()" in shape and depth <= MAX_DEPTH:
        shape = shape.replace(b"()", b"")
        depth += 1
    if depth + shape.count(b"(") > MAX_DEPTH:
        raise TooLargeError(f"the JSON is nested more than {MAX_DEPTH} deep")
