"""What the node and a worker say to each other: msgpack, each message after its length.

Both ends come from one installation, and nothing here is stored.
"""

import struct
from typing import Annotated

import msgspec

from langedu.errors import UnavailableError
from langedu.ledger.encoding import Packed, encode

LENGTH = struct.Struct(">I")
MAX_K = 1000
MAX_REASON_CHARACTERS = 1000
MAX_REPLY_BYTES = 8 * 2**20


class PluginError(UnavailableError):
    """A plugin raised, hung, exited or broke its interface."""


class Fit(Packed, frozen=True):
    """The first message. The settings hold a key, so they travel here and nowhere else."""

    entry_point: str
    history_factory: str
    history_settings: bytes
    background: bool


class Ask(Packed, frozen=True):
    learner: int
    k: int
    unseen: bool


class Suggestion(msgspec.Struct, frozen=True):
    resource: str
    title: str
    score: float
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON_CHARACTERS)]


class Ready(Packed, frozen=True, tag=True):
    height: int
    peak_memory_bytes: int


class Answer(Packed, frozen=True, tag=True):
    suggestions: Annotated[list[Suggestion], msgspec.Meta(max_length=MAX_K)]


class Failure(Packed, frozen=True, tag=True):
    """`what` completes the sentence "The plugin ..."."""

    what: Annotated[str, msgspec.Meta(max_length=2000)]


def frame(message: Packed) -> bytes:
    body = encode(message)
    return LENGTH.pack(len(body)) + body
