"""Messages to and from one peer: framing, a bounded queue, and noticing silence."""

import asyncio
import struct
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from langedu.network.errors import LinkLostError

if TYPE_CHECKING:
    from langedu.network.yamux import YamuxStream

MAX_MESSAGE_BYTES = 32 * 1024 * 1024
MAX_BACKLOG_BYTES = 3 * MAX_MESSAGE_BYTES
PING_SECONDS = 1.0
MAX_SILENT_PINGS = 9
LENGTH = struct.Struct("!I")


def frame(message: bytes) -> bytes:
    return LENGTH.pack(len(message)) + message


async def read_message(stream: "YamuxStream", limit: int = MAX_MESSAGE_BYTES) -> bytes:
    (length,) = LENGTH.unpack(await stream.read(LENGTH.size))
    if length > limit:
        raise LinkLostError(f"it announced a message of over {limit} bytes")
    return await stream.read(length)


class Link:
    def __init__(self, stream: "YamuxStream", peer_run: bytes) -> None:
        self.peer_run = peer_run
        self.closed_because: str | None = None
        self._stream = stream
        self._queue = bytearray()
        self._queued = asyncio.Event()
        self._closed = asyncio.Event()

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def send(self, message: bytes) -> None:
        if self.backlog + len(message) > MAX_BACKLOG_BYTES:
            self.close("it does not keep up with what is sent to it")
        if self.closed_because is None:
            self._queue += frame(message)
            self._queued.set()

    def close(self, reason: str) -> None:
        if self.closed_because is None:
            self.closed_because = reason
            self._queue.clear()
            self._stream.tcp.abort()
            self._closed.set()

    async def wait_closed(self) -> None:
        await self._closed.wait()

    async def run(self, deliver: Callable[[bytes], None]) -> None:
        """Carry messages until either side closes the link."""
        async with asyncio.TaskGroup() as group:
            jobs = (lambda: self._read(deliver), self._write, self._watch)
            tasks = [group.create_task(self._close_on_failure(job)) for job in jobs]
            await self.wait_closed()
            for task in tasks:
                task.cancel()

    async def _close_on_failure(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except (LinkLostError, OSError) as error:
            self.close(str(error))

    async def _read(self, deliver: Callable[[bytes], None]) -> None:
        while True:
            message = await read_message(self._stream)
            if self.closed_because is not None:
                return
            deliver(message)

    async def _write(self) -> None:
        while True:
            await self._stream.flush(self._queue)
            self._queued.clear()
            await self._queued.wait()

    async def _watch(self) -> None:
        """Any byte is a sign of life. Counting pings, not seconds, excuses our own stalls."""
        heard, silent_pings = 0, 0
        while silent_pings < MAX_SILENT_PINGS:
            await self._stream.ping()
            await asyncio.sleep(PING_SECONDS)
            silent_pings = silent_pings + 1 if self._stream.tcp.bytes_read == heard else 0
            heard = self._stream.tcp.bytes_read
        self.close("it has gone silent")
