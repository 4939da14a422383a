"""Keyed hashes, which let the index find a name without holding it."""

from collections.abc import Callable
from enum import StrEnum
from hashlib import blake2b

_REMEMBERED = 20_000
_REMEMBERED_LENGTH = 512


class Term(StrEnum):
    """What a piece of text is hashed as."""

    AGENT = "agent"
    RELATED_AGENT = "related agent"
    ACTIVITY = "activity"
    RELATED_ACTIVITY = "related activity"
    VERB = "verb"
    REGISTRATION = "registration"
    NAME = "name"
    ITEM = "item"


class Terms(dict[str, int]):
    """Looks like a table of every text's hash as one kind of term."""

    def __init__(self, kind: Term, keyed_hash: Callable[[bytes], int]) -> None:
        self._prefix = f"{kind}\0"
        self._hash = keyed_hash

    def __missing__(self, text: str) -> int:
        term = self._hash((self._prefix + text).encode(errors="surrogatepass"))
        if len(self) >= _REMEMBERED:
            self.clear()
        if len(text) <= _REMEMBERED_LENGTH:
            self[text] = term
        return term


class Blinder:
    def __init__(self, key: bytes) -> None:
        self._keyed = blake2b(key=key, digest_size=8)
        self.terms = {kind: Terms(kind, self._hash) for kind in Term}

    def term(self, kind: Term, text: str) -> int:
        return self.terms[kind][text]

    def record_id(self, member: int, statement_id: bytes) -> int:
        return self._hash(member.to_bytes(4) + statement_id)

    def _hash(self, data: bytes) -> int:
        hasher = self._keyed.copy()
        hasher.update(data)
        return int.from_bytes(hasher.digest(), signed=True)
