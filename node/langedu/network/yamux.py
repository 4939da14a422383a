"""A yamux session that carries one stream (https://github.com/hashicorp/yamux, spec.md).

libp2p's own muxer cannot serve here: it needs trio, buffers whatever a peer sends past its
window, and fails a write that has waited five seconds. This one reads from the socket only when
its caller asks for bytes, so a peer that floods is held back by TCP.
"""

import asyncio
import struct

from libp2p.abc import ISecureConn
from libp2p.io.abc import ReadWriteCloser
from libp2p.io.exceptions import ConnectionClosedError
from libp2p.security.noise.io import MAX_PLAINTEXT_LENGTH
from libp2p.stream_muxer.yamux import yamux as spec
from noise.exceptions import NoiseInvalidMessage

from langedu.network.errors import LinkLostError
from langedu.network.tcp import TcpConnection

HEADER = struct.Struct(spec.YAMUX_HEADER_FORMAT)
MAX_FRAME_BYTES = MAX_PLAINTEXT_LENGTH - HEADER.size  # One frame fills one Noise packet.
WINDOW_BYTES = spec.MAX_WINDOW_SIZE
SESSION_ID = 0
DIALLERS_FIRST_ID = 1


class YamuxStream(ReadWriteCloser):
    """The first stream that the dialling side opens. Any other is reset."""

    def __init__(self, tcp: TcpConnection, session: ISecureConn) -> None:
        self.tcp = tcp
        self._session = session
        self._id: int | None = None
        self._inbox = bytearray()
        self._send_window = spec.DEFAULT_WINDOW_SIZE
        self._window_grew = asyncio.Event()
        self._credit_owed = WINDOW_BYTES - spec.DEFAULT_WINDOW_SIZE

    async def open(self) -> None:
        if self.tcp.is_initiator:
            self._id = DIALLERS_FIRST_ID
            await self._grant_credit(self._id, spec.FLAG_SYN)
        while self._id is None:
            await self._read_frame()

    async def read(self, n: int | None = None) -> bytes:
        """Exactly `n` bytes. Pings and window updates are handled only while a read waits."""
        size = 1 if n is None else n
        while len(self._inbox) < size:
            await self._read_frame()
        data = bytes(memoryview(self._inbox)[:size])
        del self._inbox[:size]
        return data

    async def write(self, data: bytes) -> None:
        await self.flush(bytearray(data))

    async def flush(self, queue: bytearray) -> None:
        """Empty `queue`, which may grow meanwhile, as fast as the peer takes it."""
        if self._id is None:
            raise RuntimeError("the stream is not open")
        while queue:
            while not self._send_window:
                self._window_grew.clear()
                await self._window_grew.wait()
            size = min(len(queue), self._send_window, MAX_FRAME_BYTES)
            frame = HEADER.pack(0, spec.TYPE_DATA, 0, self._id, size) + memoryview(queue)[:size]
            del queue[:size]
            self._send_window -= size
            await self._session.write(frame)
            await self.tcp.drain()

    async def ping(self) -> None:
        await self._signal(spec.TYPE_PING, spec.FLAG_SYN, SESSION_ID, 0)

    async def close(self) -> None:
        await self.tcp.close()

    def get_remote_address(self) -> tuple[str, int] | None:
        return self.tcp.get_remote_address()

    async def _read_frame(self) -> None:
        version, kind, flags, stream_id, length = HEADER.unpack(await self._take(HEADER.size))
        if version != 0 or kind > spec.TYPE_GO_AWAY:
            raise LinkLostError("it sent something other than a yamux frame")
        if kind == spec.TYPE_GO_AWAY:
            raise LinkLostError("it closed the session")
        if kind == spec.TYPE_PING:
            if flags & spec.FLAG_SYN:
                await self._signal(spec.TYPE_PING, spec.FLAG_ACK, SESSION_ID, length)
            return
        if kind == spec.TYPE_DATA and length > WINDOW_BYTES:
            raise LinkLostError("it sent a frame larger than its window")
        data = await self._take(length) if kind == spec.TYPE_DATA else b""
        if flags & spec.FLAG_SYN:
            await self._answer_opening(stream_id)
        if stream_id != self._id:
            return
        if flags & (spec.FLAG_FIN | spec.FLAG_RST):
            raise LinkLostError("it closed the stream")
        if kind == spec.TYPE_WINDOW_UPDATE:
            self._send_window += length
            self._window_grew.set()
        self._inbox += data
        self._credit_owed += len(data)
        if self._credit_owed >= WINDOW_BYTES // 4:
            await self._grant_credit(stream_id, 0)

    async def _take(self, size: int) -> bytes:
        try:
            data = await self._session.read(size)
        except (NoiseInvalidMessage, ConnectionClosedError):
            raise LinkLostError("it sent a damaged or empty packet") from None
        if len(data) != size:  # libp2p takes an empty Noise packet for the end.
            raise LinkLostError("it cut a frame short")
        return data

    async def _answer_opening(self, stream_id: int) -> None:
        if self._id is None:
            self._id = stream_id
            await self._grant_credit(stream_id, spec.FLAG_ACK)
        else:
            await self._signal(spec.TYPE_WINDOW_UPDATE, spec.FLAG_RST, stream_id, 0)

    async def _grant_credit(self, stream_id: int, flags: int) -> None:
        credit, self._credit_owed = self._credit_owed, 0
        await self._signal(spec.TYPE_WINDOW_UPDATE, flags, stream_id, credit)

    async def _signal(self, kind: int, flags: int, stream_id: int, value: int) -> None:
        await self._session.write(HEADER.pack(0, kind, flags, stream_id, value))
