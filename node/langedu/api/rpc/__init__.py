"""/rpc: Ethereum JSON-RPC."""

from aiohttp import web

from langedu.runtime.node import Node


def install(app: web.Application, node: Node) -> None:
    pass
