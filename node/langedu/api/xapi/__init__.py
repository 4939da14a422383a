"""/xapi: the node as a Learning Record Store, for xAPI 1.0.3 and 2.0."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from langedu.api.http import json_response
from langedu.api.xapi import descriptions, documents, reading, writing
from langedu.api.xapi.calls import LAST_SPOKEN, VERSION, Call, answering_version, read_call
from langedu.errors import NotFoundError
from langedu.records.statements import Version
from langedu.records.times import format_time
from langedu.runtime.clock import now_us
from langedu.runtime.node import Node

CONSISTENT_THROUGH = "X-Experience-API-Consistent-Through"

_BEGUN = web.RequestKey("when the request began", int)
_RESOURCES: dict[str, dict[str, Callable[[Call], Awaitable[web.Response]]]] = {
    "statements": {"GET": reading.get, "PUT": writing.put, "POST": writing.post},
    "activities": {"GET": descriptions.activity},
    "agents": {"GET": descriptions.person},
    "activities/state": documents.STATE.methods(),
    "activities/profile": documents.ACTIVITY_PROFILE.methods(),
    "agents/profile": documents.AGENT_PROFILE.methods(),
}
_CORS = {
    # With `*`, a browser never lets another site's script use a remembered password.
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": (
        f"ETag, Last-Modified, Retry-After, {VERSION}, {CONSISTENT_THROUGH}"
    ),
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, HEAD, PUT, POST, DELETE",
    "Access-Control-Allow-Headers": "Authorization, *",
    "Access-Control-Max-Age": "86400",
}


def install(app: web.Application, node: Node) -> None:
    app[LAST_SPOKEN] = {}
    app.router.add_route("*", "/xapi/{resource:.*}", _serve)
    app.on_response_prepare.append(_add_headers)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """To refusals as well, even those made before the request reached its route."""
    if request.path.startswith("/xapi/"):
        response.headers.update(_CORS)
        response.headers[VERSION] = answering_version(request).value
        # A statement gets its stored time and becomes readable in one step of the event loop.
        response.headers[CONSISTENT_THROUGH] = format_time(request.get(_BEGUN, now_us()) - 1)


async def _serve(request: web.Request) -> web.Response:
    request[_BEGUN] = now_us()
    if request.method == "OPTIONS":
        return web.Response(status=204, headers=_PREFLIGHT)
    resource = request.match_info["resource"].strip("/")
    if resource == "about":
        if request.method not in ("GET", "HEAD") and request.query.get("method") != "GET":
            raise web.HTTPMethodNotAllowed(request.method, ["GET", "HEAD"])
        return json_response({"version": [each.value for each in Version]})
    methods = _RESOURCES.get(resource)
    if methods is None:
        raise NotFoundError(f"xAPI's resources are about, {', '.join(_RESOURCES)}")
    call = await read_call(request)
    handler = methods.get("GET" if call.method == "HEAD" else call.method)
    if handler is None:
        raise web.HTTPMethodNotAllowed(call.method, [*methods, "HEAD"])
    return await handler(call)
