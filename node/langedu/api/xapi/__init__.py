"""/xapi: the node as a Learning Record Store, for xAPI 1.0.3 and 2.0."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from langedu.api.http import errors_as_json, json_response
from langedu.api.xapi import descriptions, documents, reading, writing
from langedu.api.xapi.calls import VERSION, Call, read_call, version_in
from langedu.errors import NotFoundError
from langedu.records.statements import Version
from langedu.records.times import format_time
from langedu.runtime.clock import now_us
from langedu.runtime.node import Node

CONSISTENT_THROUGH = "X-Experience-API-Consistent-Through"

_RESOURCES: dict[str, dict[str, Callable[[Call], Awaitable[web.Response]]]] = {
    "statements": {"GET": reading.get, "PUT": writing.put, "POST": writing.post},
    "activities": {"GET": descriptions.activity},
    "agents": {"GET": descriptions.person},
    "activities/state": documents.STATE.methods(),
    "activities/profile": documents.ACTIVITY_PROFILE.methods(),
    "agents/profile": documents.AGENT_PROFILE.methods(),
}
_ALWAYS = {
    # With `*`, a browser never lets another site's script use a remembered password.
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": (
        f"ETag, Last-Modified, Retry-After, {VERSION}, {CONSISTENT_THROUGH}"
    ),
    "Cache-Control": "no-store",
    # A tool may store a page as a document. It must not run as one of this node's own.
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, HEAD, PUT, POST, DELETE",
    "Access-Control-Allow-Headers": "Authorization, *",
    "Access-Control-Max-Age": "86400",
}


def install(app: web.Application, node: Node) -> None:
    app.router.add_route("*", "/xapi/{resource:.*}", _serve)


async def _serve(request: web.Request) -> web.StreamResponse:
    # A statement gets its stored time and becomes readable in one step of the event loop.
    consistent_through = now_us() - 1
    response = await errors_as_json(request, _dispatch)
    response.headers.update(_ALWAYS)
    response.headers[VERSION] = (version_in(request.headers) or Version.V1).value
    response.headers[CONSISTENT_THROUGH] = format_time(consistent_through)
    return response


async def _dispatch(request: web.Request) -> web.Response:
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
