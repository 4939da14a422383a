import asyncio
import random
import socket
import subprocess
import sys

import pytest
import uvloop

from langedu.errors import InvalidError, TooLargeError, UnavailableError
from langedu.network import hello
from langedu.network.endpoints import split_endpoint
from langedu.network.transport import MAX_MESSAGE_BYTES
from tests.network.peers import Peer, all_linked, free_port, member_of, until


async def test_four_nodes_dialling_at_once_make_one_link_a_pair(start):
    peers = await start(*(Peer(n) for n in range(1, 5)))
    await all_linked(*peers)
    pairs = [(a, b) for a in peers for b in peers if a is not b]
    for a, b in pairs:
        a.transport.send(b.id, bytes([a.id]))
    await until(lambda: all(b.inbox[a.id] for a, b in pairs))
    for a, b in pairs:
        assert (b.events[a.id], b.inbox[a.id]) == (["connected"], [bytes([a.id])])


@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, uvloop.new_event_loop])
def test_messages_of_every_size_arrive_in_order_both_ways(new_loop):
    sizes = [0, 1, 65_502, 65_503, 65_504, 400_000, MAX_MESSAGE_BYTES, *range(300)]
    messages = [random.Random(size).randbytes(size) for size in sizes]

    async def exchange():
        a, b = Peer(1), Peer(2)
        for peer in a, b:
            peer.transport.set_members([a.member, b.member])
            await peer.transport.start()
        await all_linked(a, b)
        for message in messages:
            a.transport.send(2, message)
            b.transport.send(1, message)
        assert a.transport.backlog(2) >= sum(sizes)
        await until(lambda: len(a.inbox[2]) == len(b.inbox[1]) == len(messages))
        assert a.inbox[2] == b.inbox[1] == messages
        assert a.transport.backlog(2) == 0
        await a.transport.stop()
        await b.transport.stop()
        assert a.events[2] == b.events[1] == ["connected", "disconnected"]

    with asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(exchange())


def test_sending_to_nobody_is_ignored_and_sending_too_much_is_an_error():
    transport = Peer(1).transport
    transport.send(2, b"lost")
    assert transport.backlog(2) == 0
    with pytest.raises(TooLargeError):
        transport.send(2, bytes(MAX_MESSAGE_BYTES + 1))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
async def test_a_node_that_only_dials_out_is_reached_too(start, host):
    if host == "[::1]":
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6 loopback")
    school, family = await start(Peer(1, f"{host}:{free_port()}"), Peer(2, ""))
    await all_linked(school, family)
    school.transport.send(2, b"hello")
    await until(lambda: family.inbox[1] == [b"hello"])


@pytest.mark.parametrize("text", ["", "a", ":1", "a:0", "a:70000", "::1:5", "a:1/b", "a..b:1"])
def test_a_bad_endpoint_is_named(text):
    with pytest.raises(InvalidError, match="host:port"):
        split_endpoint(text)


async def test_a_taken_port_is_a_clear_refusal(start):
    (first,) = await start(Peer(1))
    with pytest.raises(UnavailableError, match=f"cannot listen for peers on {first.endpoint}"):
        await Peer(2, first.endpoint).transport.start()


async def test_dialling_goes_on_until_the_peer_is_there(start, caplog):
    caplog.set_level("INFO")
    a, b = Peer(1, ""), Peer(2)
    await start(a, members=[b.member])
    await until(lambda: "cannot reach member 2" in caplog.text)
    await start(b, members=[a.member])
    await all_linked(a, b)
    assert caplog.text.count("cannot reach") == 1


@pytest.mark.parametrize(("stays", "restarts"), [(1, 2), (2, 1)])
async def test_a_restarted_peer_replaces_a_link_that_still_looks_alive(start, stays, restarts):
    a, old = await start(Peer(stays), Peer(restarts, ""))
    await all_linked(a, old)
    old.transport.set_members([member_of(stays)])  # Keeps its link, and dials no more.
    (new,) = await start(Peer(restarts, ""), members=[a.member])
    await until(lambda: new.linked(stays) and len(a.events[restarts]) == 3)
    a.transport.send(restarts, b"again")
    await until(lambda: new.inbox[stays] == [b"again"])
    assert a.events[restarts] == ["connected", "disconnected", "connected"]


@pytest.mark.parametrize("fails", [False, True])
async def test_a_dropped_link_delivers_nothing_more_and_is_dialled_again(start, fails):
    class Strict(Peer):
        def received(self, member, message):
            super().received(member, message)
            if fails:
                raise KeyError("a bug")
            self.transport.drop(member, "it sent rubbish")

    a, b = await start(Peer(1), Strict(2))
    await all_linked(a, b)
    a.transport.send(2, b"first")
    a.transport.send(2, b"second")
    await until(lambda: b.events[1] == ["connected", "disconnected", "connected"])
    assert b.inbox[1] == [b"first"]


async def test_a_stranger_is_refused_until_it_is_admitted(start, caplog):
    a, b = Peer(1), Peer(2, "")
    await start(a, b, members=[a.member])
    await until(lambda: b.transport.refusals and "it is not a member" in caplog.text)
    assert b.transport.refusals == {1: "it does not know us as a member"}
    assert not a.events[2] and not b.events[1]
    a.transport.set_members([b.member])
    await all_linked(a, b)
    assert b.transport.refusals == {}


@pytest.mark.parametrize("members", [[], [member_of(2, seed=9)]], ids=["removed", "new key"])
async def test_a_former_member_is_cut_off_and_refused(start, members):
    a, b = await start(Peer(1), Peer(2))
    await all_linked(a, b)
    b.transport.send(1, b"too late")
    a.transport.set_members(members)
    await until(lambda: "does not know us" in b.transport.refusals.get(1, ""))
    assert (a.events[2], a.inbox[2]) == (["connected", "disconnected"], [])


async def test_another_genesis_is_refused_by_both(start, caplog):
    a, b = await start(Peer(1), Peer(2, "", genesis=b"x" * 32))
    await until(lambda: a.transport.refusals and b.transport.refusals)
    assert "another genesis" in a.transport.refusals[2]
    assert "another genesis" in b.transport.refusals[1]
    assert "another genesis" in caplog.text
    assert not a.events[2]


async def test_another_version_is_refused(start, monkeypatch):
    monkeypatch.setattr(hello, "hello_to_member", lambda *_: b"\0\2 in a layout yet to come")
    a, _ = await start(Peer(1), Peer(2))
    await until(lambda: "protocol version 2" in a.transport.refusals.get(2, ""))
    assert not a.events[2]


async def test_an_impostor_at_a_members_endpoint_is_refused(start):
    a, impostor = Peer(1, ""), Peer(2, seed=9)
    await start(a, impostor, members=[a.member, member_of(2, impostor.endpoint)])
    await until(lambda: "another key" in a.transport.refusals.get(2, ""))
    assert not a.events[2]


def test_libp2p_is_not_imported_before_there_is_a_peer():
    code = "import sys, langedu.network.transport; print('libp2p' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
