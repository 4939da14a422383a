"""Runs a node with its HTTP interfaces until it is told to stop."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from ipaddress import ip_address

from aiohttp import web

from langedu.api import handlers, openapi, rpc, xapi
from langedu.api.callers import GATE, Gate
from langedu.api.http import MAX_BODY_BYTES, errors_as_json
from langedu.errors import InvalidError, UnavailableError
from langedu.network.endpoints import split_endpoint
from langedu.runtime.forwarding import keep_forwarding
from langedu.runtime.home import Home
from langedu.runtime.housekeeping import keep_house
from langedu.runtime.node import Node

SHUTDOWN_SECONDS = 3.0

log = logging.getLogger(__name__)


def make_app(node: Node) -> web.Application:
    app = web.Application(middlewares=[errors_as_json], client_max_size=MAX_BODY_BYTES)
    app[GATE] = Gate(node)
    app.add_routes(handlers.ALL.routes())
    for interface in (xapi, rpc, openapi):
        interface.install(app, node)
    return app


async def run(home: Home) -> None:
    stop = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)
    with home.locked():
        while not stop.is_set():
            await _serve(Node(home), stop)
    log.info("stopped")


async def _serve(node: Node, stop: asyncio.Event) -> None:
    """Return when told to stop, or when the node's identity changes and it must start anew."""
    async with AsyncExitStack() as stack:
        stack.push_async_callback(node.stop)
        await node.start()
        runner = web.AppRunner(make_app(node), access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await _listen(runner, node.config.http)
        log.info("serving %s at block %d", node.config.url, node.chain.head.height)
        waits = (stop.wait(), node.ended.wait(), keep_house(node), keep_forwarding(node))
        tasks = [asyncio.ensure_future(each) for each in waits]
        for task in tasks:
            stack.callback(task.cancel)
        await next(asyncio.as_completed(tasks))


async def _listen(runner: web.AppRunner, endpoint: str) -> None:
    host, port = split_endpoint(endpoint)
    if not _is_loopback(host):
        raise InvalidError(f"HTTP on {host} would carry passwords in the clear: use 127.0.0.1")
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise UnavailableError(
            f"cannot serve HTTP on {endpoint} ({error.strerror}); "
            "stop the program that uses it, or choose another address"
        ) from error


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
