"""Runs a node with its HTTP interfaces until it is told to stop."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack, suppress
from typing import Any

from aiohttp import web

from langedu.api import handlers, monitoring, openapi, rpc, xapi
from langedu.api.callers import GATE
from langedu.api.http import (
    MAX_BODY_BYTES,
    add_safe_headers,
    errors_as_json,
)
from langedu.api.listening import endpoints_of, listening
from langedu.api.throttling import ThrottledGate, limits
from langedu.errors import InvalidError, LangEduError, UnavailableError
from langedu.runtime.directory import keep_directory
from langedu.runtime.forwarding import keep_forwarding
from langedu.runtime.home import Home
from langedu.runtime.housekeeping import keep_house
from langedu.runtime.node import Node
from langedu.store.files import write_durably

log = logging.getLogger(__name__)


def make_app(node: Node) -> web.Application:
    app = web.Application(
        middlewares=[errors_as_json, limits(node.config)], client_max_size=MAX_BODY_BYTES
    )
    app[GATE] = ThrottledGate(node)
    app.on_response_prepare.append(add_safe_headers)
    app.add_routes(handlers.ALL.routes())
    for interface in (xapi, rpc, monitoring, openapi):
        interface.install(app, node)
    return app


async def run(home: Home) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, stop.set)
    loop.set_exception_handler(_log_failure)
    home.spec()
    with home.locked():
        home.last_words.unlink(missing_ok=True)
        reason = "it failed, and its log says how"
        try:
            while not stop.is_set():
                await _serve(home, stop)
            reason = "it was told to stop"
        except LangEduError as error:
            reason = str(error)
            raise
        finally:
            with suppress(UnavailableError):
                write_durably(home.last_words, reason.encode())
    log.info("stopped")


async def _serve(home: Home, stop: asyncio.Event) -> None:
    """Return when told to stop, or when the node's identity changes and it must start anew."""
    endpoints = endpoints_of(home, home.config())
    async with AsyncExitStack() as stack:
        node = Node(home)
        stack.push_async_callback(node.stop)
        await node.start()
        chores = [keep_house(node), keep_forwarding(node), keep_directory(node)]
        chores += [node.folder_watch.run()] if node.folder_watch else []
        tasks = [asyncio.create_task(each) for each in (stop.wait(), node.ended.wait(), *chores)]
        stack.push_async_callback(_cancel, tasks)
        await stack.enter_async_context(listening(make_app(node), endpoints, node.config))
        log.info("serving %s at block %d", " and ".join(endpoints), node.chain.head.height)
        await next(asyncio.as_completed(tasks))
    if node.fatal:
        raise InvalidError(node.fatal)


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    # A library may swallow a cancellation that comes together with its result.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=0.1)


def _log_failure(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio's own report prints a callback's arguments, which may be records."""
    log.error("a background task failed", exc_info=context.get("exception"))
