"""Forwarding this node's own final statements to other Learning Record Stores."""

import asyncio

from langedu.runtime.node import Node


async def keep_forwarding(node: Node) -> None:
    await asyncio.Future()


def destinations(node: Node) -> list[str]:
    """Wherever records have ever been forwarded, for an erasure receipt."""
    return []
