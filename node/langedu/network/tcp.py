"""An asyncio socket in the shape that libp2p's Noise and protocol negotiation expect."""

import asyncio
import math

from libp2p.abc import IRawConnection
from libp2p.connection_types import ConnectionType
from multiaddr import Multiaddr

from langedu.network.errors import LinkLostError, RefusedError

HANDSHAKE_BYTES = 16 * 1024
MAX_UNSENT_BYTES = 1024 * 1024


class TcpConnection(IRawConnection):
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_initiator: bool
    ) -> None:
        self.is_initiator = is_initiator
        self.bytes_read = 0
        self._reader = reader
        self._writer = writer
        # libp2p's negotiation believes any length prefix, even from a stranger.
        self._read_limit: float = HANDSHAKE_BYTES

    def trust(self) -> None:
        """The peer has proved to be a member, and may send more than a handshake."""
        self._read_limit = math.inf

    async def read(self, n: int | None = None) -> bytes:
        """All `n` bytes: libp2p gives up on a slow packet after a hundred short reads."""
        missing = 1 if n is None else n
        if self.bytes_read + missing > self._read_limit:
            raise RefusedError("its handshake is too long")
        parts = []
        while missing:
            part = await self._reader.read(missing)
            if not part:
                raise LinkLostError("it closed the connection")
            parts.append(part)
            missing -= len(part)
            self.bytes_read += len(part)
        return b"".join(parts)

    async def write(self, data: bytes) -> None:
        """Never suspends, so packets leave whole and in the order of their Noise nonces."""
        if self._writer.is_closing():
            raise LinkLostError("the connection is closed")
        # Senders of data wait in `drain`, so only unread answers to pings get this far.
        if self._writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            raise LinkLostError("it does not read what it asks for")
        self._writer.write(data)

    async def drain(self) -> None:
        await self._writer.drain()

    async def close(self) -> None:
        self.abort()

    def abort(self) -> None:
        """Close without flushing, which a stalled peer would hold up for ever."""
        self._writer.transport.abort()

    def get_remote_address(self) -> tuple[str, int] | None:
        return None

    def get_transport_addresses(self) -> list[Multiaddr]:
        return []

    def get_connection_type(self) -> ConnectionType:
        return ConnectionType.DIRECT
