"""What a learning tool may do: xAPI's scopes (Communication 4.2)."""

from collections.abc import Iterable
from enum import StrEnum


class Scope(StrEnum):
    WRITE = "statements/write"
    READ_MINE = "statements/read/mine"
    READ = "statements/read"
    STATE = "state"
    DEFINE = "define"
    PROFILE = "profile"
    ALL_READ = "all/read"
    ALL = "all"
    MONITOR = "monitor"
    """Not xAPI's: /api/status and /metrics, which show how much is recorded."""


_INCLUDED = {
    Scope.READ: {Scope.READ_MINE},
    Scope.ALL_READ: {Scope.READ, Scope.READ_MINE},
    Scope.ALL: set(Scope),
}


def with_included(scopes: Iterable[Scope]) -> frozenset[Scope]:
    """The scopes, and the narrower ones that they include."""
    return frozenset(each for scope in scopes for each in (scope, *_INCLUDED.get(scope, ())))
