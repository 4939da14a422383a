"""Sends this node's outbox and transactions to the validators, until they are final."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from langedu.errors import UnavailableError
from langedu.ledger.signing import Signer
from langedu.runtime.chain import Chain
from langedu.runtime.mempool import Mempool
from langedu.runtime.peers import Peers
from langedu.runtime.pool import BatchPool

GATHER_SECONDS = 0.06
"""The least time between two batches, so that single statements share a signature."""
RESEND_SECONDS = 5.0

log = logging.getLogger(__name__)


class Dispatch:
    def __init__(
        self,
        chain: Chain,
        signer: Signer,
        pool: BatchPool,
        mempool: Mempool,
        peers: Peers,
        may_send: Callable[[], bool],
        work_arrived: Callable[[], None],
    ) -> None:
        self._chain = chain
        self._signer = signer
        self._pool = pool
        self._mempool = mempool
        self._peers = peers
        self._may_send = may_send
        self._work_arrived = work_arrived
        self._loop = asyncio.get_running_loop()
        self._uninformed: set[int] = set()
        self._last_batch = 0.0
        self._soon: asyncio.TimerHandle | None = None
        self._resend: asyncio.TimerHandle | None = None

    def poke(self) -> None:
        """There may be something to send."""
        if self._soon is None:
            when = max(self._last_batch + GATHER_SECONDS, self._loop.time() + 0.001)
            self._soon = self._loop.call_at(when, self._send)

    def inform(self, members: Iterable[int]) -> None:
        """Send these members all that is not final yet."""
        self._uninformed.update(members)
        self.poke()

    def stop(self) -> None:
        for timer in (self._soon, self._resend):
            if timer:
                timer.cancel()

    def _send(self) -> None:
        self._soon = None
        # Only a node that has caught up knows whether a grant has ended or a folder is erased.
        if not self._may_send():
            return
        validators, me = self._chain.roster.validators.ids, self._signer.member
        uninformed, self._uninformed = self._uninformed.intersection(validators), set()
        for batch in self._pool.of(me):
            self._peers.send_all(uninformed, batch.batch)
        for submission in self._mempool.of(me):
            self._peers.send_all(uninformed, submission)
        try:
            self._sign_batches()
        except UnavailableError as error:
            log.error("batching is paused: %s", error)
            self._loop.call_later(1, self.poke)
        if waiting := self._waiting():
            self._resend = self._resend or self._loop.call_later(RESEND_SECONDS, self._nag, waiting)
            self._work_arrived()

    def _sign_batches(self) -> None:
        chain = self._chain
        chain.finaliser.refile_if_due()
        while not self._pool.is_full(self._signer.member):
            batch = chain.store.outbox.sign_next_batch(self._signer, chain.spec.limits.batch_bytes)
            if batch is None:
                return
            self._last_batch = self._loop.time()
            self._pool.add(batch)
            self._peers.send_all(chain.roster.validators.ids, batch.batch)

    def _waiting(self) -> set[object]:
        me = self._signer.member
        return {*(batch.header for batch in self._pool.of(me)), *self._mempool.of(me)}

    def _nag(self, waited: set[object]) -> None:
        """A validator that was behind, or whose pool was full, has dropped what it was sent."""
        self._resend = None
        stuck = not waited.isdisjoint(self._waiting())
        self.inform(m for m in self._peers.connected if stuck and not self._peers.is_busy(m))
