"""Slows down whoever asks too often, or keeps giving a wrong password."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Hashable
from hmac import compare_digest
from weakref import WeakValueDictionary

from aiohttp import BasicAuth, encode_basic_auth, web
from aiohttp.typedefs import Handler, Middleware

from langedu.api.addresses import address_of
from langedu.api.callers import Caller, Gate
from langedu.api.http import VISIT, BodyLimits, Visit, WaitError
from langedu.errors import UnauthenticatedError
from langedu.runtime.home import Config
from langedu.runtime.node import Node

FAILURES_PER_NAME = 10
FAILURES_PER_ADDRESS = 100
FORGIVEN_SECONDS = 600.0
"""How long a full allowance of failures takes to come back."""
MAX_REMEMBERED = 50_000


class Failures:
    """A leaky bucket for each key, stored as the time at which it will be empty."""

    def __init__(self, allowed: int) -> None:
        self._cost = FORGIVEN_SECONDS / allowed
        self._empty_at: OrderedDict[Hashable, float] = OrderedDict()

    def wait(self, key: Hashable, now: float) -> float:
        return max(self._empty_at.get(key, now) - now + self._cost - FORGIVEN_SECONDS, 0)

    def add(self, key: Hashable, now: float) -> None:
        self._empty_at[key] = max(self._empty_at.pop(key, now), now) + self._cost
        if len(self._empty_at) > MAX_REMEMBERED:
            self._empty_at.popitem(last=False)


class ThrottledGate(Gate):
    """Failures count against the address that they came from, never against an account."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        login = node.home.operator()
        self._operators_header = encode_basic_auth(login.username, login.password).encode()
        self._by_name, self._by_address = (
            Failures(FAILURES_PER_NAME),
            Failures(FAILURES_PER_ADDRESS),
        )
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def sign_in(self, authorization: str) -> Caller:
        visit, given = VISIT.get(), authorization.encode(errors="replace")
        # Many clients first ask with no password. The operator's has 128 random bits, so it needs
        # no throttle, and without one a stranger at the same address cannot lock the operator out.
        if not given or compare_digest(given, self._operators_header):
            caller = await super().sign_in(authorization)
        else:
            caller = await self._sign_in_throttled(authorization, visit.address)
        visit.signed_in = True
        return caller

    async def _sign_in_throttled(self, authorization: str, address: str) -> Caller:
        name = hash((address, _username_in(authorization)))
        # In turn, or guesses sent together would all be checked before the first one counted.
        async with self._turns.setdefault(address, asyncio.Lock()):
            now = time.monotonic()
            if wait := max(self._by_name.wait(name, now), self._by_address.wait(address, now)):
                raise WaitError("too many failed logins", wait)
            try:
                return await super().sign_in(authorization)
            except UnauthenticatedError:
                self._by_name.add(name, now)
                self._by_address.add(address, now)
                raise


def limits(config: Config) -> Middleware:
    bodies = BodyLimits(config.body_seconds, config.body_memory_mib * 2**20)
    counts, second = Counter[str](), 0

    @web.middleware
    async def limit(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal second
        if (now := int(time.monotonic())) != second:
            second = now
            counts.clear()
        address = address_of(request, behind_proxy=config.behind_proxy)
        counts[address] += 1
        if counts[address] > config.requests_per_second:
            raise WaitError(f"over {config.requests_per_second:,} requests in a second", 1)
        VISIT.set(visit := Visit(address, bodies))
        try:
            return await handler(request)
        finally:
            visit.release()

    return limit


def _username_in(header: str) -> str:
    try:
        return str(BasicAuth.decode(header, "utf-8").login)
    except ValueError:
        return ""
