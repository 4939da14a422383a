"""Reading requests and writing answers, the same way on every route."""

import asyncio
import logging
import math
import zlib
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass

import msgspec
from aiohttp import StreamReader, hdrs, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from langedu.errors import (
    STATUSES,
    BusyError,
    InvalidError,
    LangEduError,
    TooLargeError,
    UnavailableError,
)

MAX_BODY_BYTES = 32 * 2**20
_INFLATE_BYTES = 2**20
_GZIP = 16 + zlib.MAX_WBITS
_SAFE_HEADERS = (
    (hdrs.CACHE_CONTROL, "no-store"),
    ("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
)

log = logging.getLogger(__name__)


class WaitError(BusyError):
    def __init__(self, reason: str, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"{reason}: try again in {self.seconds} s")


@dataclass
class BodyLimits:
    seconds: float
    free_bytes: int
    """What is left of the memory that all requests' bodies share."""


@dataclass
class _Body:
    size: int = 0
    content: bytes | None = None


BODY_LIMITS = web.AppKey("body limits", BodyLimits)
_BODY = web.RequestKey("body", _Body)


async def read_body(request: web.Request) -> bytes:
    body, limits = request[_BODY], request.config_dict[BODY_LIMITS]
    if body.content is not None:
        return body.content
    _check_size(request.content_length or 0)
    chunks = []
    try:
        async with asyncio.timeout(limits.seconds):
            async for chunk in _chunks(request):
                # Counted as it arrives, so that merely announcing a large body takes no room.
                _check_size(body.size + len(chunk))
                if len(chunk) > limits.free_bytes:
                    raise UnavailableError("the node is taking in all that it can: try again")
                limits.free_bytes -= len(chunk)
                body.size += len(chunk)
                chunks.append(chunk)
    except TimeoutError:
        raise InvalidError(f"the request did not arrive within {limits.seconds:g} s") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError, zlib.error) as error:
        raise InvalidError("the request's body is cut short or wrongly encoded") from error
    body.content = b"".join(chunks)
    return body.content


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"a request may have {MAX_BODY_BYTES:,} bytes: send less at a time")


def _chunks(request: web.Request) -> AsyncIterable[bytes]:
    match request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower():
        case "identity":
            return request.content.iter_any()
        case "gzip":
            return _inflated(request.content)
        case _:
            raise InvalidError("send the body as it is, or with Content-Encoding: gzip")


async def _inflated(content: StreamReader) -> AsyncIterator[bytes]:
    """aiohttp's own decompression would also inflate the bodies of refused requests."""
    inflater = zlib.decompressobj(_GZIP)
    async for packed in content.iter_any():
        _check_size(content.total_bytes)
        while chunk := inflater.decompress(packed, _INFLATE_BYTES):
            yield chunk
            packed = inflater.unconsumed_tail
    if not inflater.eof or inflater.unused_data:
        raise zlib.error("not one whole gzip stream")


def json_response(content: object, status: int = 200) -> web.Response:
    body = content if isinstance(content, bytes) else msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Also holds a request's share of the memory for bodies, until it is answered."""
    body = request[_BODY] = _Body()
    wait = 1
    try:
        return await handler(request)
    except LangEduError as error:
        wait = error.seconds if isinstance(error, WaitError) else wait
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
        response = json_response({"error": str(error)}, status)
    except web.HTTPClientError as error:
        response = json_response({"error": error.reason}, error.status)
        if hdrs.ALLOW in error.headers:
            response.headers[hdrs.ALLOW] = error.headers[hdrs.ALLOW]
    except web.HTTPRedirection as moved:
        return web.Response(status=moved.status, headers=moved.headers)
    except Exception:
        # The route, not the URL, which may hold a learner's name.
        log.exception("%s %s failed", request.method, request.match_info.route.resource)
        response = json_response({"error": "the node failed: its log says how"}, 500)
    finally:
        request.config_dict[BODY_LIMITS].free_bytes += body.size
        body.content = None
    if response.status == 401:
        response.headers[hdrs.WWW_AUTHENTICATE] = 'Basic realm="LangEdu", charset="UTF-8"'
    elif response.status in (429, 503):
        response.headers[hdrs.RETRY_AFTER] = str(wait)
    return response


async def add_safe_headers(request: web.Request, response: web.StreamResponse) -> None:
    """A page that needs scripts or styles sets its own Content-Security-Policy."""
    headers = response.headers
    for name, value in _SAFE_HEADERS:
        headers.setdefault(name, value)
    headers[hdrs.SERVER] = "LangEdu"
    if request.secure:
        headers["Strict-Transport-Security"] = "max-age=31536000"
