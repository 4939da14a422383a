"""Catching up: fetching final blocks, and then the bodies that came without them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from langedu.errors import InvalidError, UnavailableError
from langedu.ledger.members import ValidatorSet
from langedu.network.messages import MAX_BODIES, Blocks, Bodies, GetBlocks, GetBodies

ANSWER_SECONDS = 10.0
PATIENCE_SECONDS = 2.0
"""After this long without an answer, another peer is asked as well."""
GRACE_SECONDS = 0.5
"""A validator that is one block behind is usually about to decide that block itself."""
RECENT_SECONDS = 2.0
REST_SECONDS = 1.0
TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


class Replica(Protocol):
    is_light: bool

    @property
    def height(self) -> int: ...
    @property
    def votes(self) -> bool: ...
    def accept_block(self, data: bytes) -> None: ...
    def owed(self, limit: int, after: int = 0) -> Sequence[int]: ...
    def accept_bodies(self, bodies: Sequence[tuple[int, bytes, Sequence[bytes]]]) -> int: ...


@dataclass
class _Peer:
    height: int
    answer_due: float | None = None
    rests_until: float = 0.0
    last_owed: int = 0
    asked: tuple[float, dict[int, int]] | None = None


class Sync:
    """Asks whoever has kept this node waiting least, so a slow or lying peer costs little."""

    def __init__(
        self, replica: Replica, send: Callable[[int, GetBlocks | GetBodies], None]
    ) -> None:
        self._replica = replica
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._peers: dict[int, _Peer] = {}
        self._waited: defaultdict[int, float] = defaultdict(float)
        self._answered: tuple[float, dict[int, int]] = (-RECENT_SECONDS, {})
        """When the last request that brought blocks was sent, and the peers' heights then."""
        self._behind_since: tuple[int, float] | None = None
        self._tick: asyncio.TimerHandle | None = None

    def heights(self) -> dict[int, int]:
        return {member: peer.height for member, peer in self._peers.items()}

    def is_caught_up(self, me: int, validators: ValidatorSet) -> bool:
        """Whether a quorum of the validators says that it has no block that this node lacks."""
        # On a busy chain a distant node is always a block behind, so a moment ago must do.
        when, then = self._answered
        earlier = then if self._loop.time() - when < RECENT_SECONDS else {}
        height = self._replica.height
        level = {
            m for m, p in self._peers.items() if min(p.height, earlier.get(m, p.height)) <= height
        }
        return len((level | {me}).intersection(validators.ids)) >= validators.quorum

    def heard(self, member: int, height: int) -> None:
        self._peers.setdefault(member, _Peer(height)).height = height
        self.poll()

    def lost(self, member: int) -> None:
        if (peer := self._peers.pop(member, None)) and peer.answer_due is not None:
            self._waited[member] += ANSWER_SECONDS
        self.poll()

    def received(self, member: int, answer: Blocks | Bodies) -> None:
        peer = self._peers.get(member)
        if peer is None or peer.answer_due is None:
            return
        waited = self._loop.time() - (peer.answer_due - ANSWER_SECONDS)
        try:
            if isinstance(answer, Bodies):
                delivered = self._replica.accept_bodies(answer.bodies) > 0
            else:
                height = self._replica.height
                for block in answer.blocks:
                    self._replica.accept_block(block)
                delivered = self._replica.height > height
        except (InvalidError, UnavailableError) as error:
            log.warning("cannot take what member %d sent: %s", member, error)
            delivered = False
        peer.answer_due = None
        self._waited[member] += waited
        if not delivered:
            self._fail(peer)
        elif isinstance(answer, Bodies):
            peer.last_owed = 0
        elif peer.asked:
            self._answered = peer.asked
        self.poll()

    def poll(self) -> None:
        now, height = self._loop.time(), self._replica.height
        for member, peer in self._peers.items():
            if peer.answer_due is not None and peer.answer_due < now:
                self._waited[member] += ANSWER_SECONDS
                self._fail(peer)
        ahead = {member for member, peer in self._peers.items() if peer.height > height}
        owes = bool(self._peers and self._replica.owed(1))
        if ahead and self._is_time_to_ask(max(self._peers[m].height for m in ahead) - height):
            self._ask(ahead, lambda _: GetBlocks(height + 1, self._replica.is_light))
        if owes:
            # A body that a peer ahead lacks is most likely erased by a block yet to be fetched.
            self._ask(self._peers.keys() - ahead, self._next_bodies)
        if (ahead or owes) and self._tick is None:
            self._tick = self._loop.call_later(TICK_SECONDS, self._on_tick)

    def stop(self) -> None:
        self._peers.clear()
        if self._tick:
            self._tick.cancel()

    def _on_tick(self) -> None:
        self._tick = None
        self.poll()

    def _is_time_to_ask(self, gap: int) -> bool:
        now, height = self._loop.time(), self._replica.height
        if self._behind_since is None or self._behind_since[0] != height:
            self._behind_since = (height, now)
        return gap > 1 or not self._replica.votes or now - self._behind_since[1] >= GRACE_SECONDS

    def _ask(self, members: set[int], request: Callable[[_Peer], GetBlocks | GetBodies]) -> None:
        now, peers = self._loop.time(), self._peers
        free = [m for m in members if peers[m].answer_due is None and peers[m].rests_until <= now]
        dues = [due for member in members if (due := peers[member].answer_due) is not None]
        if free and all(now > due - ANSWER_SECONDS + PATIENCE_SECONDS for due in dues):
            best = min(free, key=self._waited.__getitem__)
            peers[best].answer_due, peers[best].asked = now + ANSWER_SECONDS, (now, self.heights())
            self._send(best, request(peers[best]))

    def _next_bodies(self, peer: _Peer) -> GetBodies:
        """Go round the owed bodies, so that those a peer lacks do not hide those it has."""
        owed = self._replica.owed(MAX_BODIES, peer.last_owed) or self._replica.owed(MAX_BODIES)
        peer.last_owed = owed[-1]
        return GetBodies(list(owed), with_paths=self._replica.is_light)

    def _fail(self, peer: _Peer) -> None:
        peer.answer_due = None
        peer.rests_until = self._loop.time() + REST_SECONDS
