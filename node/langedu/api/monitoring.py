"""/health, /ready and /metrics. No label comes from a request's own text."""

import shutil
import time
from collections.abc import Iterator

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from langedu.api.callers import GATE
from langedu.api.http import json_response
from langedu.errors import UnavailableError
from langedu.runtime.diagnosis import problems, reachable_validators
from langedu.runtime.node import Node
from langedu.sdk.operation import Who

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class _NodeGauges(Collector):
    def __init__(self, node: Node) -> None:
        self._node = node

    def collect(self) -> Iterator[GaugeMetricFamily]:
        node, chain = self._node, self._node.chain
        for name, meaning, value in (
            ("height", "The last final block.", chain.head.height),
            ("block_timestamp_seconds", "The last block's time.", chain.head.time_ms / 1000),
            ("entries", "Entries in final blocks.", node.store.blocks.total_entries()),
            ("pending_records", "Acknowledged, and not final yet.", node.store.outbox.pending()),
            ("peers", "Connected members.", len(node.peers.connected)),
            ("validators", "Validators.", len(chain.roster.validators)),
            ("validators_reachable", "Validators in reach.", reachable_validators(node)),
            ("validators_needed", "The quorum.", chain.roster.validators.quorum),
            ("problems", "Problems that `status` lists.", len(problems(node))),
            ("disk_free_bytes", "Room on the home's disk.", shutil.disk_usage(node.home.path).free),
        ):
            yield GaugeMetricFamily(f"langedu_{name}", meaning, value)


def install(app: web.Application, node: Node) -> None:
    registry = CollectorRegistry()
    registry.register(_NodeGauges(node))
    ProcessCollector(registry=registry)
    durations = Histogram(
        "langedu_http_request_seconds",
        "Time to answer a request.",
        ("route", "status"),
        registry=registry,
        buckets=_SECONDS,
    )

    @web.middleware
    async def measure(request: web.Request, handler: Handler) -> web.StreamResponse:
        start = time.monotonic()
        response = await handler(request)
        resource = request.match_info.route.resource
        route = "unknown" if resource is None else resource.canonical
        durations.labels(route, response.status).observe(time.monotonic() - start)
        return response

    async def health(_: web.Request) -> web.Response:
        return json_response({"alive": True})

    async def ready(_: web.Request) -> web.Response:
        if not node.is_caught_up():
            raise UnavailableError("the node is not ready: `langedu-node status` says why")
        return json_response({"ready": True})

    async def metrics(request: web.Request) -> web.Response:
        caller = await request.config_dict[GATE].admit(request)
        caller.require(Who.OPERATOR | Who.TOOL)
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        return web.Response(body=encode(registry), headers={hdrs.CONTENT_TYPE: content_type})

    app.middlewares.insert(0, measure)
    app.add_routes(
        [web.get("/health", health), web.get("/ready", ready), web.get("/metrics", metrics)]
    )
