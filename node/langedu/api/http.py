"""Reading requests and writing answers, the same way on every route."""

import asyncio
import logging
import math
import zlib
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, field

import msgspec
from aiohttp import hdrs, web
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
    memory_bytes: int
    """For the bodies of all the requests in progress."""
    used_bytes: int = 0
    by_address: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class Visit:
    """What the limits know of the request in progress."""

    address: str
    limits: BodyLimits
    signed_in: bool = False
    body: bytes | None = None
    held_bytes: int = 0

    def hold(self, size: int) -> None:
        # A form may carry its own password. Strangers' forms must leave room for the rest.
        room = self.limits.memory_bytes // (1 if self.signed_in else 4)
        share = max(self.limits.memory_bytes // 2, MAX_BODY_BYTES)
        if (
            self.limits.used_bytes + size > room
            or self.limits.by_address[self.address] + size > share
        ):
            raise UnavailableError("the node is taking in all that it can: try again")
        self.limits.used_bytes += size
        self.limits.by_address[self.address] += size
        self.held_bytes += size

    def release(self) -> None:
        self.limits.used_bytes -= self.held_bytes
        self.limits.by_address[self.address] -= self.held_bytes
        if not self.limits.by_address[self.address]:
            del self.limits.by_address[self.address]
        self.body, self.held_bytes = None, 0


VISIT = ContextVar[Visit]("visit")


async def read_body(request: web.Request) -> bytes:
    visit, chunks = VISIT.get(), []
    if visit.body is not None:
        return visit.body
    _check_size(request, request.content_length or 0)
    try:
        async with asyncio.timeout(seconds := visit.limits.seconds):
            # Counted as it arrives, so that merely announcing a large body takes no room.
            async for chunk in _chunks(request):
                _check_size(request, visit.held_bytes + len(chunk))
                visit.hold(len(chunk))
                chunks.append(chunk)
    except TimeoutError:
        raise InvalidError(f"the request did not arrive within {seconds:g} s") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError, zlib.error) as error:
        raise InvalidError("the request's body is cut short or wrongly encoded") from error
    visit.body = b"".join(chunks)
    return visit.body


def _check_size(request: web.Request, size: int) -> None:
    if size > (most := request.client_max_size):
        raise TooLargeError(f"a request may have {most:,} bytes: send less at a time")


def _chunks(request: web.Request) -> AsyncIterable[bytes]:
    match request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower():
        case "identity":
            return request.content.iter_any()
        case "gzip":
            return _inflated(request)
        case _:
            raise InvalidError("send the body as it is, or with Content-Encoding: gzip")


async def _inflated(request: web.Request) -> AsyncIterator[bytes]:
    """aiohttp's own decompression would also inflate the bodies of refused requests."""
    inflater = zlib.decompressobj(_GZIP)
    async for packed in request.content.iter_any():
        _check_size(request, request.content.total_bytes)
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
