"""Keyed hashes, which let the index find a name without holding it."""

from enum import StrEnum
from hashlib import blake2b

from langedu.store.database import Cache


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
    DOCUMENT = "document"


class Blinder:
    def __init__(self, key: bytes, cache: Cache[tuple[Term, str], int]) -> None:
        self._keyed = blake2b(key=key, digest_size=8)
        self._cache = cache

    def term(self, kind: Term, text: str) -> int:
        known = self._cache.get((kind, text))
        if known is None:
            data = f"{kind}\0{text}".encode(errors="surrogatepass")
            return self._cache.keep((kind, text), self._hash(data))
        return known

    def record_id(self, member: int, statement_id: bytes) -> int:
        return self._hash(member.to_bytes(4) + statement_id)

    def _hash(self, data: bytes) -> int:
        hasher = self._keyed.copy()
        hasher.update(data)
        return int.from_bytes(hasher.digest(), signed=True)
