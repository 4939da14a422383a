"""/xapi: the node as a Learning Record Store."""

from aiohttp import web

from langedu.api.xapi import statements
from langedu.runtime.node import Node


def install(app: web.Application, node: Node) -> None:
    app.add_routes(statements.routes)
