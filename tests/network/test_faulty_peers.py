"""Peers that stall, crawl, flood or send rubbish."""

import asyncio
import random
import time
from contextlib import suppress

import pytest
from libp2p.crypto import secp256k1
from libp2p.crypto.ed25519 import Ed25519PrivateKey
from libp2p.stream_muxer.yamux import yamux as spec
from libp2p.utils import encode_delim, encode_uvarint

from langedu.network import hello, link, transport
from langedu.network.errors import LinkLostError
from langedu.network.link import LENGTH, MAX_MESSAGE_BYTES, frame, read_message
from langedu.network.tcp import TcpConnection
from langedu.network.upgrade import upgrade
from langedu.network.yamux import HEADER, WINDOW_BYTES
from tests.network.peers import GENESIS, Peer, all_linked, key_of, member_of, until

MULTISTREAM = encode_delim(b"/multistream/1.0.0")
NOISE = MULTISTREAM + encode_delim(b"/noise")
MEGABYTE = bytes(2**20)
PUPPET = max(range(2, 20), key=lambda seed: bytes(key_of(seed).verify_key))


@pytest.fixture
async def connect():
    writers = []

    async def connect_to(peer):
        reader, writer = await asyncio.open_connection("127.0.0.1", peer.port)
        writers.append(writer)
        return reader, writer

    yield connect_to
    for writer in writers:
        writer.transport.abort()


@pytest.fixture
async def node(start):
    (node,) = await start(Peer(1), members=[member_of(PUPPET), member_of(30)])
    return node


@pytest.fixture
def puppet(node, connect):
    """Links a member to `node` that then does only what the test makes it do."""

    async def link_up():
        tcp = TcpConnection(*await connect(node), is_initiator=True)
        _, stream = await upgrade(tcp, key_of(PUPPET))
        tcp.trust()
        await stream.write(frame(hello.hello_to_member(GENESIS, random.randbytes(16))))
        await read_message(stream)
        assert await read_message(stream) == b""
        return stream

    return link_up


async def hung_up(reader):
    with suppress(ConnectionError):
        await reader.read()


async def test_a_peer_that_never_reads_is_dropped_and_holds_up_nobody(
    start, node, puppet, monkeypatch, caplog
):
    monkeypatch.setattr(link, "MAX_BACKLOG_BYTES", 4 * len(MEGABYTE))
    monkeypatch.setattr(link, "MAX_SILENT_PINGS", 1000)
    (healthy,) = await start(Peer(30, ""), members=[node.member])
    await all_linked(node, healthy)
    await puppet()
    for sent in range(1, 31):
        node.transport.send(PUPPET, MEGABYTE)
        node.transport.send(30, MEGABYTE)
        assert node.transport.backlog(PUPPET) <= link.MAX_BACKLOG_BYTES + LENGTH.size
        await until(lambda sent=sent: len(healthy.inbox[1]) == sent)
    assert node.events[PUPPET] == ["connected", "disconnected"]
    assert node.events[30] == ["connected"]
    assert "does not keep up" in caplog.text


async def test_stopping_does_not_wait_for_stalled_peers(node, puppet, connect, monkeypatch):
    monkeypatch.setattr(link, "MAX_SILENT_PINGS", 1000)
    monkeypatch.setattr(transport, "HANDSHAKE_SECONDS", 1000)
    idle, _ = await connect(node)
    await puppet()
    node.transport.send(PUPPET, bytes(MAX_MESSAGE_BYTES))
    await until(lambda: node.transport.backlog(PUPPET) < MAX_MESSAGE_BYTES)
    async with asyncio.timeout(30):
        await node.transport.stop()
        await hung_up(idle)
    assert node.events[PUPPET] == ["connected", "disconnected"]


async def test_a_stopped_peer_is_noticed(node, puppet, monkeypatch, caplog):
    monkeypatch.setattr(link, "PING_SECONDS", 0.02)
    await puppet()
    await until(lambda: node.events[PUPPET] == ["connected", "disconnected"])
    assert "gone silent" in caplog.text


async def test_a_stall_of_our_own_is_not_taken_for_silence(start, monkeypatch):
    monkeypatch.setattr(link, "PING_SECONDS", 0.02)
    a, b = await start(Peer(1), Peer(2))
    await all_linked(a, b)
    time.sleep(2 * link.PING_SECONDS * link.MAX_SILENT_PINGS)  # noqa: ASYNC251
    a.transport.send(2, b"still here")
    await until(lambda: b.inbox[1])
    assert a.events[2] == b.events[1] == ["connected"]


async def test_one_packet_may_crawl_for_longer_than_the_silence_limit(node, puppet, monkeypatch):
    monkeypatch.setattr(link, "PING_SECONDS", 0.02)
    stream = await puppet()
    write = stream.tcp.write

    async def crawl(packet):
        for start in range(0, len(packet), 200):
            await write(packet[start : start + 200])
            await asyncio.sleep(0.002)

    stream.tcp.write = crawl
    await stream.write(frame(bytes(60_000)))
    await until(lambda: node.inbox[PUPPET] == [bytes(60_000)])


async def test_a_flood_waits_in_the_senders_queue_while_nobody_reads(node, puppet):
    stream = await puppet()
    for _ in range(64):
        node.transport.send(PUPPET, MEGABYTE)
    assert await read_message(stream) == MEGABYTE
    assert stream.tcp.bytes_read < 2 * len(MEGABYTE)
    assert node.transport.backlog(PUPPET) > 60 * len(MEGABYTE) - WINDOW_BYTES
    for _ in range(63):
        assert await read_message(stream) == MEGABYTE


async def test_a_peer_that_pings_and_never_reads_is_dropped(node, puppet, monkeypatch, caplog):
    stream = await puppet()
    monkeypatch.setattr(link, "MAX_SILENT_PINGS", 1000)
    monkeypatch.setattr("langedu.network.tcp.MAX_UNSENT_BYTES", 1000)
    pings = HEADER.pack(0, spec.TYPE_PING, spec.FLAG_SYN, 0, 0) * 50
    with suppress(LinkLostError):
        while node.linked(PUPPET):
            await stream._session.write(pings)
            await asyncio.sleep(0)
    await until(lambda: "does not read what it asks for" in caplog.text)


def data_frame(data):
    return HEADER.pack(0, spec.TYPE_DATA, 0, 1, len(data)) + data


@pytest.mark.parametrize(
    ("plaintext", "reason"),
    [
        (data_frame(LENGTH.pack(MAX_MESSAGE_BYTES + 1)), "announced a message of over"),
        (HEADER.pack(0, spec.TYPE_DATA, 0, 1, 2**32 - 1), "larger than its window"),
        (HEADER.pack(7, spec.TYPE_DATA, 0, 1, 0), "other than a yamux frame"),
        (HEADER.pack(0, spec.TYPE_GO_AWAY, 0, 0, 0), "closed the session"),
        (HEADER.pack(0, spec.TYPE_WINDOW_UPDATE, spec.FLAG_RST, 1, 0), "closed the stream"),
        (b"", "empty packet"),
    ],
)
async def test_a_bad_frame_ends_the_link(node, puppet, caplog, plaintext, reason):
    await (await puppet())._session.write(plaintext)
    await until(lambda: not node.linked(PUPPET))
    assert reason in caplog.text


async def test_a_damaged_packet_ends_the_link(node, puppet, caplog):
    await (await puppet()).tcp.write(b"\0\x20" + bytes(32))
    await until(lambda: not node.linked(PUPPET))
    assert "damaged" in caplog.text


async def test_a_truncated_message_is_never_delivered(node, puppet):
    stream = await puppet()
    await stream.write(frame(b"whole") + frame(b"cut short")[:-1])
    await until(lambda: node.inbox[PUPPET])
    await stream.close()
    await until(lambda: not node.linked(PUPPET))
    assert node.inbox[PUPPET] == [b"whole"]


async def test_random_frames_from_a_member_end_only_its_link(node, puppet, caplog):
    for seed in range(40):
        rng = random.Random(seed)
        stream = await puppet()
        for _ in range(10):
            body = rng.choice([b"", frame(rng.randbytes(5)), rng.randbytes(9)])
            fields = rng.choice([0, 0, 1, 2]), rng.choice([0, 0, 1, 2, 8]), rng.randrange(4)
            await stream._session.write(HEADER.pack(0, *fields, len(body)) + body)
        await stream.close()
        await until(lambda: not node.linked(PUPPET))
    assert node.events[PUPPET] == ["connected", "disconnected"] * 40
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize(
    ("opening", "reason"),
    [
        (MULTISTREAM + encode_delim(b"/plaintext/2.0.0"), "does not speak /noise"),
        (encode_uvarint(2**40), "handshake is too long"),
        (MULTISTREAM + encode_delim(b"/other") * 3000, "handshake is too long"),
        (NOISE + b"\0\3abc", "handshake is not valid"),
        (encode_delim(b"\xff\xfe"), "handshake is not valid"),
    ],
    ids=["plaintext", "huge length", "endless offers", "short key", "not text"],
)
async def test_a_bad_opening_is_refused_and_logged_once(node, connect, caplog, opening, reason):
    for _ in range(3):
        reader, writer = await connect(node)
        writer.write(opening)
        writer.write_eof()
        await hung_up(reader)
    assert caplog.text.count(reason) == 1


async def test_random_openings_leave_the_node_serving(node, connect, puppet, caplog):
    for seed in range(100):
        rng = random.Random(seed)
        noise = rng.randbytes(rng.randrange(120))
        packet = len(noise).to_bytes(2) + noise
        reader, writer = await connect(node)
        writer.write(rng.choice([noise, MULTISTREAM + noise, NOISE + packet + packet]))
        writer.write_eof()
        await hung_up(reader)
    await puppet()
    assert node.events == {PUPPET: ["connected"]}
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_a_slow_handshake_is_ended(node, connect, monkeypatch, caplog):
    monkeypatch.setattr(transport, "HANDSHAKE_SECONDS", 0.05)
    await hung_up((await connect(node))[0])
    assert "took too long" in caplog.text


async def test_idle_connections_are_bounded_and_keep_no_member_out(
    node, connect, puppet, monkeypatch, caplog
):
    monkeypatch.setattr(transport, "HANDSHAKE_SECONDS", 1000)
    idle = [await connect(node) for _ in range(transport.MAX_HANDSHAKES + 5)]
    for reader, _ in idle[:5]:
        await hung_up(reader)
    await puppet()
    assert node.linked(PUPPET)
    assert "too many handshakes" in caplog.text


async def test_an_identity_of_another_key_type_is_refused(node, connect, monkeypatch, caplog):
    ours = secp256k1.create_new_key_pair().private_key
    monkeypatch.setattr(
        "langedu.network.upgrade.Ed25519PrivateKey",
        lambda key: ours if key is None else Ed25519PrivateKey(key),
    )
    with pytest.raises((LinkLostError, OSError)):
        await upgrade(TcpConnection(*await connect(node), is_initiator=True), None)
    assert "not an ed25519 key" in caplog.text
