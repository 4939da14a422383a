"""/rpc: Ethereum JSON-RPC. The worker process loads this too, so it imports no node."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aiohttp import web

    from langedu.runtime.node import Node


def install(app: "web.Application", node: "Node") -> None:
    from langedu.api.rpc.endpoint import Endpoint

    endpoint = Endpoint(node)
    app.router.add_post("/rpc", endpoint.serve)
    app.on_cleanup.append(endpoint.close)
