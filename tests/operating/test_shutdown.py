import asyncio
from contextlib import suppress

from langedu.api.server import _cancel


async def test_a_chore_that_misses_a_cancellation_does_not_keep_the_node_up():
    async def chore():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    task = asyncio.create_task(chore())
    await asyncio.sleep(0)
    async with asyncio.timeout(30):
        await _cancel([task])
    assert task.cancelled()
