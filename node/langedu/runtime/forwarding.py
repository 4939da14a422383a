"""Forwarding this node's own final statements to other Learning Record Stores."""

import asyncio
import logging

from langedu.errors import InvalidError, NotFoundError
from langedu.records.parsing import load_statement
from langedu.runtime.courier import Courier, final_after
from langedu.runtime.node import Node
from langedu.sdk.addresses import checked_url, without_ending
from langedu.sdk.operations.transfer import Forward
from langedu.store import paging
from langedu.store.forwards import Target

MOST_TARGETS = 16

log = logging.getLogger(__name__)


class Forwarding:
    """Keeps one courier running for each store."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._forwards = node.forwards
        self._running: dict[str, tuple[Courier, asyncio.Task[None]]] = {}

    def add(self, url: str, username: str, password: str, *, resend: bool) -> str:
        url = _endpoint(url)
        if ":" in username:
            raise InvalidError("a username cannot hold a colon")
        if len(self._forwards.active().keys() - {url}) >= MOST_TARGETS:
            raise InvalidError(f"a node forwards to at most {MOST_TARGETS} stores: remove one")
        self._forwards.add(url, f"{username}:{password}".encode(), resend=resend)
        self._stop(url)
        self.start()
        return url

    def remove(self, url: str) -> str:
        if (url := _endpoint(url)) not in self._forwards.active():
            raise NotFoundError(f"nothing is forwarded to {url}: see `langedu forward list`")
        self._forwards.remove(url)
        self._stop(url)
        return url

    def describe(self) -> list[Forward]:
        return [
            Forward(
                url,
                sent=target.sent,
                waiting=paging.count_in(self._node.store, final_after(self._node, target.position)),
                refused=target.refused,
                last_refusal=self._last_refusal(target),
                problem=self._running[url][0].problem if url in self._running else None,
            )
            for url, target in self._forwards.active().items()
        ]

    def start(self) -> None:
        for url in self._forwards.active().keys() - self._running.keys():
            courier = Courier(self._node, self._forwards, url)
            self._running[url] = courier, asyncio.create_task(_run(courier))

    def stop(self) -> None:
        for url in list(self._running):
            self._stop(url)

    def _stop(self, url: str) -> None:
        if running := self._running.pop(url, None):
            running[1].cancel()

    def _last_refusal(self, target: Target) -> str | None:
        if target.refused_position is None:
            return None
        found = next(paging.open_at(self._node.store, [target.refused_position]), None)
        which = f"statement {load_statement(found.statement).id}" if found else "an erased record"
        return f"{which} got status {target.refused_status}"


_SERVING: dict[Node, Forwarding] = {}


def forwarding_of(node: Node) -> Forwarding:
    if node not in _SERVING:
        _SERVING[node] = Forwarding(node)
    return _SERVING[node]


async def keep_forwarding(node: Node) -> None:
    try:
        forwarding_of(node).start()
        await asyncio.Future()
    finally:
        _SERVING.pop(node).stop()


async def _run(courier: Courier) -> None:
    try:
        await courier.run()
    except Exception:
        log.exception("forwarding failed")
        courier.problem = "forwarding failed, and the node's log says how: add it again to resume"


def _endpoint(url: str) -> str:
    return without_ending(checked_url(url), "/statements")
