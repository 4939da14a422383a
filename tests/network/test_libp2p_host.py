"""What we put on the wire is libp2p: its own unmodified host can be the other end."""

import asyncio
import random
import threading

import trio
from libp2p import new_host
from libp2p.crypto.ed25519 import create_new_key_pair
from libp2p.network.config import ConnectionConfig
from multiaddr import Multiaddr

from langedu.network import hello
from langedu.network.link import LENGTH, frame
from langedu.network.upgrade import PROTOCOL
from tests.network.peers import GENESIS, Peer, free_port, key_of, member_of, until

OURS, THEIRS = sorted([1, 2], key=lambda seed: bytes(key_of(seed).verify_key))


async def read_exactly(stream, size):
    data = b""
    while len(data) < size:
        data += await stream.read(size - len(data))
    return data


async def read_message(stream):
    (size,) = LENGTH.unpack(await read_exactly(stream, LENGTH.size))
    return await read_exactly(stream, size)


async def echo_one_message(stream):
    await stream.write(frame(hello.hello_to_member(GENESIS, b"run")))
    hello.check_hello(await read_message(stream), GENESIS)
    await read_message(stream)
    await stream.write(frame(await read_message(stream)))
    await trio.sleep_forever()


async def serve(port, done):
    host = new_host(
        create_new_key_pair(bytes(key_of(THEIRS))),
        connection_config=ConnectionConfig(min_connections=0, low_watermark=0),
    )
    host.set_stream_handler(PROTOCOL, echo_one_message)
    async with host.run([Multiaddr(f"/ip4/127.0.0.1/tcp/{port}")]):
        await trio.to_thread.run_sync(done.wait)


async def test_a_stock_host_echoes_more_than_a_window(start):
    port, done = free_port(), threading.Event()
    host = asyncio.create_task(asyncio.to_thread(trio.run, serve, port, done))
    message = random.Random(0).randbytes(5_000_000)
    try:
        (node,) = await start(Peer(OURS, ""), members=[member_of(THEIRS, f"127.0.0.1:{port}")])
        await until(lambda: node.linked(THEIRS))
        node.transport.send(THEIRS, message)
        await until(lambda: node.inbox[THEIRS])
        await node.transport.stop()
    finally:
        done.set()
        await host
    assert node.inbox[THEIRS] == [message]
