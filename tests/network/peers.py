"""Transports on loopback that record what they hear."""

import asyncio
import socket
from collections import defaultdict

from nacl.signing import SigningKey

from langedu.ledger.members import Member, Role
from langedu.network.transport import Transport

GENESIS = b"g" * 32


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def key_of(seed):
    return SigningKey(bytes([seed]) * 32)


def member_of(member_id, endpoint="", seed=None):
    key = bytes(key_of(seed or member_id).verify_key)
    return Member(member_id, f"m{member_id}", Role.SCHOOL, True, key, key, bytes(20), endpoint)


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


class Peer:
    def __init__(self, member_id, endpoint=None, genesis=GENESIS, seed=None):
        self.id = member_id
        self.endpoint = f"127.0.0.1:{free_port()}" if endpoint is None else endpoint
        self.member = member_of(member_id, self.endpoint, seed)
        self.transport = Transport(key_of(seed or member_id), genesis, self.endpoint, self)
        self.events = defaultdict(list)
        self.inbox = defaultdict(list)

    @property
    def port(self):
        return int(self.endpoint.rpartition(":")[2])

    def linked(self, member):
        return self.events[member][-1:] == ["connected"]

    def connected(self, member):
        self.events[member].append("connected")

    def disconnected(self, member):
        self.events[member].append("disconnected")

    def received(self, member, message):
        self.inbox[member].append(message)


async def all_linked(*peers):
    await until(lambda: all(a.linked(b.id) for a in peers for b in peers if a is not b))
