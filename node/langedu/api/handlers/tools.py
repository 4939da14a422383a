"""Credentials for learning tools."""

from collections.abc import Sequence

from msgspec.structs import asdict

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import NotFoundError
from langedu.records.scopes import Scope
from langedu.records.times import datetime_of
from langedu.runtime.clock import now_us
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.sdk.operations import tools as answers
from langedu.store.tools import PREFIX, Tool, Tools

handlers = Handlers()


@handlers.of(Operations.add_tool)
async def add_tool(
    caller: Caller, name: str, scopes: Sequence[Scope], h5p: bool
) -> answers.NewTool:
    tool = Tool(PREFIX + name, list(dict.fromkeys(scopes)), h5p, now_us())
    password = await caller.node.writer.commit(lambda: Tools(caller.node.store.db).add(tool))
    return answers.NewTool(**asdict(_described(tool)), password=password)


@handlers.of(Operations.tools)
async def tools(caller: Caller) -> answers.Tools:
    return answers.Tools(list(map(_described, Tools(caller.node.store.db).all())))


@handlers.of(Operations.remove_tool)
async def remove_tool(caller: Caller, name: str) -> models.Done:
    node = caller.node
    if not await node.writer.commit(lambda: Tools(node.store.db).remove(PREFIX + name)):
        raise NotFoundError(f"no tool is named {name!r}: `langedu-node client list` names them")
    return models.Done(f"{name} can no longer sign in")


def _described(tool: Tool) -> answers.Tool:
    name = tool.username.removeprefix(PREFIX)
    return answers.Tool(name, tool.username, tool.scopes, tool.h5p, datetime_of(tool.added_us))
