"""Reading requests and writing answers, the same way on every route."""

import asyncio
import logging

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from langedu.errors import STATUSES, InvalidError, LangEduError, TooLargeError

MAX_BODY_BYTES = 32 * 2**20
BODY_SECONDS = 120.0

log = logging.getLogger(__name__)


async def read_body(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise TooLargeError(
            f"a request may have {MAX_BODY_BYTES:,} bytes: send less at a time"
        ) from None
    except TimeoutError:
        raise InvalidError(f"the request did not arrive within {BODY_SECONDS:.0f} s") from None
    except (web.RequestPayloadError, ConnectionError) as error:
        raise InvalidError("the request's body is cut short or wrongly encoded") from error


def json_response(content: object, status: int = 200) -> web.Response:
    body = content if isinstance(content, bytes) else msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except LangEduError as error:
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
        response = json_response({"error": str(error)}, status)
    except web.HTTPClientError as error:
        response = json_response({"error": error.reason}, error.status)
        if hdrs.ALLOW in error.headers:
            response.headers[hdrs.ALLOW] = error.headers[hdrs.ALLOW]
    except Exception:
        # The route, not the URL, which may hold a learner's name.
        log.exception("%s %s failed", request.method, request.match_info.route.resource)
        response = json_response({"error": "the node failed: its log says how"}, 500)
    if response.status == 401:
        response.headers[hdrs.WWW_AUTHENTICATE] = 'Basic realm="LangEdu", charset="UTF-8"'
    elif response.status in (429, 503):
        response.headers[hdrs.RETRY_AFTER] = "1"
    return response
