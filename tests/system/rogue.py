"""A devnet's node run inside the test, where its behaviour can be changed."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from langedu.runtime.home import Home
from langedu.runtime.node import Node
from tests.harness import eventually


@asynccontextmanager
async def rogue(info, corrupt=lambda node: None):
    node = Node(Home(Path(info.home)))
    corrupt(node)
    await node.start()
    try:
        yield node
    finally:
        await node.stop()


async def soon(condition):
    """`eventually`, while the rogue's event loop keeps running."""
    return await asyncio.to_thread(eventually, condition)
