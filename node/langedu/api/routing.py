"""Binds each of the SDK's operations to the function that handles it."""

from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from langedu.api.callers import GATE, Caller
from langedu.api.http import json_response, read_body
from langedu.errors import InvalidError
from langedu.records.nesting import check_nesting
from langedu.sdk.operation import Operation

P = ParamSpec("P")
R = TypeVar("R")
Handler = Callable[Concatenate[Caller, P], Awaitable[R]]


class Handlers(dict[Operation[..., Any], Handler[..., Any]]):
    def of(self, operation: Operation[..., R]) -> Callable[[Handler[P, R]], Handler[P, R]]:
        def register(handler: Handler[P, R]) -> Handler[P, R]:
            self[operation] = handler
            return handler

        return register

    def routes(self) -> list[web.RouteDef]:
        return [_route(operation, handler) for operation, handler in self.items()]


def _route(operation: Operation[..., Any], handler: Handler[..., Any]) -> web.RouteDef:
    async def serve(request: web.Request) -> web.Response:
        caller = await request.config_dict[GATE].admit(request)
        caller.require(operation.who)
        arguments = await _arguments(operation, request)
        return json_response(await handler(caller, **arguments))

    # By default a name with a brace in it would match no route.
    return web.route(operation.method, operation.path.replace("}", ":[^/]+}"), serve)


async def _arguments(operation: Operation[..., Any], request: web.Request) -> dict[str, Any]:
    # A browser sends a remembered password with another site's form, but never this header.
    if request.method != "GET" and request.content_type != "application/json":
        raise InvalidError("send Content-Type: application/json")
    body = await read_body(request) if request.can_read_body else b"{}"
    check_nesting(body)
    try:
        in_url = msgspec.convert(
            {**request.query, **request.match_info}, operation.url_arguments, strict=False
        )
        return asdict(in_url) | asdict(msgspec.json.decode(body, type=operation.body_arguments))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"the request is not valid: {error}") from error
