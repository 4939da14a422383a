"""The first message each way on a link.

    wire version (2 bytes) | whether the sender knows the receiver (1) | genesis (32) | run (16)

Every version starts with the version. The run is random, and changes when a node restarts.
"""

import struct
from typing import NamedTuple

from langedu.network.errors import RefusedError

WIRE_VERSION = 1
MAX_HELLO_BYTES = 1024
RUN_BYTES = 16
LAYOUT = struct.Struct(f"!H?32s{RUN_BYTES}s")


class Hello(NamedTuple):
    version: int
    knows_receiver: bool
    genesis: bytes
    run: bytes


def hello_to_member(genesis: bytes, run: bytes) -> bytes:
    return LAYOUT.pack(WIRE_VERSION, True, genesis, run)


def hello_to_stranger() -> bytes:
    """Says that it is refused, and nothing about this network."""
    return LAYOUT.pack(WIRE_VERSION, False, b"", b"")


def check_hello(message: bytes, genesis: bytes) -> Hello:
    version = int.from_bytes(message[:2])
    if version != WIRE_VERSION:
        raise RefusedError(
            f"it speaks protocol version {version} and this node {WIRE_VERSION}; upgrade the older"
        )
    if len(message) != LAYOUT.size:
        raise RefusedError("its hello is malformed")
    hello = Hello(*LAYOUT.unpack(message))
    if not hello.knows_receiver:
        raise RefusedError("it does not know us as a member")
    if hello.genesis != genesis:
        raise RefusedError("it has another genesis; give both nodes the same chain spec")
    return hello
