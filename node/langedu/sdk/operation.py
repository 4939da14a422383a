"""How a signature becomes an HTTP operation, for the clients and for the node alike."""

import inspect
import re
from collections.abc import Awaitable, Callable
from enum import Flag, auto
from functools import cached_property, partial
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar, overload
from urllib.parse import quote

import msgspec

P = ParamSpec("P")
R = TypeVar("R")


class Who(Flag):
    """Who may call an operation."""

    OPERATOR = auto()
    GUARDIAN = auto()
    """A guardian who has no node, and signs in to another's."""
    TOOL = auto()


class Problem(msgspec.Struct):
    """What went wrong, and what to do about it."""

    error: str


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, Any]
    body: bytes | None
    answer: type


class Blocking(Protocol):
    def perform(self, operation: "Operation[..., Any]", /, *args: Any, **kwargs: Any) -> Any: ...


class Awaiting(Protocol):
    async def perform_async(
        self, operation: "Operation[..., Any]", /, *args: Any, **kwargs: Any
    ) -> Any: ...


class Operation(Generic[P, R]):
    """Arguments that the path does not name go in a GET's query, or else in a JSON body."""

    def __init__(
        self, method: str, path: str, who: Who, declared: Callable[Concatenate[Any, P], R]
    ) -> None:
        self.method, self.path, self.who = method, path, who
        self.name, self.__doc__ = declared.__name__, inspect.getdoc(declared)
        self.in_path = re.findall(r"{(\w+)}", path)
        signature = inspect.signature(declared)
        self._signature = signature.replace(parameters=list(signature.parameters.values())[1:])
        self.answer: type[R] = signature.return_annotation

    @cached_property
    def url_arguments(self) -> type[msgspec.Struct]:
        return self._struct("Url", lambda name: self.method == "GET" or name in self.in_path)

    @cached_property
    def body_arguments(self) -> type[msgspec.Struct]:
        return self._struct("Body", lambda name: self.method != "GET" and name not in self.in_path)

    def request(self, *args: Any, **kwargs: Any) -> Request:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = bound.arguments
        # A name made of dots would be taken for a step up the path.
        named = {n: quote(str(given.pop(n)), safe="").replace(".", "%2E") for n in self.in_path}
        path = self.path.format(**named)
        if self.method == "GET":
            query = {name: value for name, value in given.items() if value is not None}
            return Request(self.method, path, msgspec.to_builtins(query), None, self.answer)
        return Request(self.method, path, {}, msgspec.json.encode(given), self.answer)

    @overload
    def __get__(self, client: None, owner: type) -> "Operation[P, R]": ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Awaitable[R]]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        bound = partial(getattr(client, "perform_async", None) or client.perform, self)
        bound.__doc__ = self.__doc__
        return bound

    def _struct(self, part: str, holds: Callable[[str], bool]) -> type[msgspec.Struct]:
        fields = [
            (
                name,
                each.annotation,
                msgspec.NODEFAULT if each.default is each.empty else each.default,
            )
            for name, each in self._signature.parameters.items()
            if holds(name)
        ]
        title = f"{self.name.title().replace('_', '')}{part}"
        return msgspec.defstruct(title, fields, kw_only=True, forbid_unknown_fields=True)


def operation(
    method: str, path: str, who: Who = Who.OPERATOR
) -> Callable[[Callable[Concatenate[Any, P], R]], Operation[P, R]]:
    return partial(Operation, method, f"/api/{path}", who)
