"""The sockets that HTTP is served on: TLS, and the limits on connections and headers."""

import asyncio
import ssl
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from langedu.api.addresses import subscriber
from langedu.errors import InvalidError, UnavailableError
from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import Config, Home
from langedu.sdk.addresses import is_loopback

SHUTDOWN_SECONDS = 3.0
MAX_HEADERS = 64
MAX_LINE_BYTES = 8_190
HANDSHAKE_SECONDS = 10.0
_FULL = (
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n"
    b'Content-Type: application/json\r\n\r\n{"error":"the node has too many connections"}'
)

Endpoints = dict[str, ssl.SSLContext | None]


def endpoints_of(home: Home, config: Config) -> Endpoints:
    host, _ = split_endpoint(config.http)
    if not (is_loopback(host) or config.behind_proxy):
        raise InvalidError(
            f"HTTP on {host} would carry passwords in the clear. In {home.config_file}, "
            "keep `http` on 127.0.0.1 and set `https`, "
            "or set `behind_proxy = true` if a proxy provides TLS"
        )
    if config.https == config.http:
        raise InvalidError(f"`http` and `https` in {home.config_file} need a port each")
    return {config.http: None} | ({config.https: _tls(home, config)} if config.https else {})


@asynccontextmanager
async def listening(
    app: web.Application, endpoints: Endpoints, config: Config
) -> AsyncIterator[None]:
    """On leaving, take no more connections and let the requests in progress finish."""
    async with AsyncExitStack() as stack:
        runner = web.AppRunner(app)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        if runner.server is None:
            raise RuntimeError("the application has no server")
        server = _LimitedServer(runner.server, config)
        stack.push_async_callback(server.shutdown, SHUTDOWN_SECONDS)
        stack.callback(server.pre_shutdown)
        for endpoint, tls in endpoints.items():
            stack.callback((await _bind(server, endpoint, tls)).close)
        yield


class _LimitedServer(web.Server):
    def __init__(self, application: web.Server, config: Config) -> None:
        super().__init__(
            application.request_handler,
            request_factory=application.request_factory,
            access_log=None,
            auto_decompress=False,
            max_headers=MAX_HEADERS,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
            # To aiohttp a connection is idle until all of a request's headers have arrived.
            keepalive_timeout=config.header_seconds,
        )
        self._config = config
        self._addresses: dict[object, str] = {}
        self._held = Counter[str]()

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        address = subscriber((transport.get_extra_info("peername") or [""])[0])
        free = self._config.max_connections - len(self._addresses)
        # An address never holds more than it leaves free, so no one client can take them all.
        if free <= (0 if self._config.behind_proxy else self._held[address]):
            transport.write(_FULL)
            handler.close()
            # Not at once: aiohttp fails if the connection is lost before its handler starts.
            asyncio.get_running_loop().call_soon(transport.close)
            return
        self._addresses[handler] = address
        self._held[address] += 1

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        if address := self._addresses.pop(handler, None):
            self._held[address] -= 1
            if not self._held[address]:
                del self._held[address]


async def _bind(server: web.Server, endpoint: str, tls: ssl.SSLContext | None) -> asyncio.Server:
    host, port = split_endpoint(endpoint)
    try:
        return await asyncio.get_running_loop().create_server(
            server,
            host,
            port,
            backlog=1_024,
            ssl=tls,
            ssl_handshake_timeout=HANDSHAKE_SECONDS if tls else None,
        )
    except OSError as error:
        raise UnavailableError(
            f"cannot serve HTTP on {endpoint} ({error.strerror}); "
            "stop the program that uses it, or choose another address"
        ) from error


def _tls(home: Home, config: Config) -> ssl.SSLContext:
    certificate, key = home.path / config.tls_certificate, home.path / config.tls_key
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password at all, OpenSSL would wait for one to be typed.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InvalidError(
            f"TLS cannot use {certificate} and {key} ({error.strerror}): "
            "they must be a matching pair of PEM files, with no passphrase"
        ) from error
    return context
