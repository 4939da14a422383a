"""The application that consensus runs: what to propose, and whether a proposal is valid."""

import asyncio
import logging
import random
from collections.abc import Callable

from langedu.consensus import Verdict
from langedu.errors import InvalidError
from langedu.ledger.batches import BatchHeader
from langedu.ledger.blocks import Outline
from langedu.network.messages import GetBatches
from langedu.runtime.chain import Chain, Executed
from langedu.runtime.clock import now_ms
from langedu.runtime.mempool import Mempool
from langedu.runtime.peers import Peers
from langedu.runtime.pool import BatchPool
from langedu.store import backlog

FIRST_FETCH_SECONDS = 0.15
"""A missing batch is usually on its way from its author."""
FETCH_AGAIN_SECONDS = 1.0

log = logging.getLogger(__name__)


class Proposals:
    def __init__(
        self,
        chain: Chain,
        pool: BatchPool,
        mempool: Mempool,
        peers: Peers,
        owes: Callable[[], bool],
    ) -> None:
        self._chain = chain
        self._pool = pool
        self._mempool = mempool
        self._peers = peers
        self._owes = owes
        self.accepted: dict[bytes, Executed] = {}
        self._rejected: set[bytes] = set()
        self._outlined: set[bytes] = set()
        self._missing: dict[bytes, set[bytes]] = {}
        """For each proposed block, the digests of batches that this node may still lack."""
        self._fetch: asyncio.TimerHandle | None = None

    def has_work(self) -> bool:
        now, expiry = self._chain.next_moment().time_ms, self._chain.store.folders.next_expiry()
        grant_is_due = expiry is not None and expiry * 1000 <= now
        is_due = grant_is_due or backlog.is_due(self._chain.store.db)
        return is_due or self._mempool.has_work() or self._pool.has_work(now)

    def prepare(self) -> Outline:
        moment = self._chain.next_moment()
        submissions, execution = self._mempool.select(moment)
        block = self._chain.make(moment, self._pool.select(moment.time_ms), submissions, execution)
        self.accepted[block.outline.hash] = block
        return block.outline

    def process(self, outline: Outline, fresh: bool) -> Verdict:
        block = outline.hash
        if block in self._rejected or (fresh and not self._is_timely(outline)):
            return Verdict.REJECT
        if block in self.accepted:
            return Verdict.ACCEPT
        try:
            if block not in self._outlined:
                self._chain.check_outline(outline)
                self._outlined.add(block)
            batches = [batch for each in outline.batches if (batch := self._pool.get(each.digest))]
            if len(batches) < len(outline.batches):
                self._want(outline)
                return Verdict.WAIT
            if self._owes():
                return Verdict.WAIT
            self.accepted[block] = self._chain.check_proposed(outline, batches)
        except InvalidError as error:
            log.warning("refused the proposal of member %d: %s", outline.header.proposer, error)
            self._rejected.add(block)
            return Verdict.REJECT
        return Verdict.ACCEPT

    def needs(self, batch: BatchHeader) -> bool:
        return any(batch.digest in digests for digests in self._missing.values())

    def reset(self) -> None:
        """Forget the height that has ended."""
        for remembered in (self.accepted, self._rejected, self._outlined, self._missing):
            remembered.clear()
        if self._fetch:
            self._fetch.cancel()
            self._fetch = None

    def _is_timely(self, outline: Outline) -> bool:
        now, skew = now_ms(), self._chain.spec.limits.clock_skew_ms
        # Measured from the clock, not from the last block, or each proposal could add to the lead.
        is_timely = (
            now - skew <= outline.header.time_ms <= max(now + skew, self._chain.head.time_ms + 1)
        )
        if not is_timely:
            proposer = outline.header.proposer
            log.warning("the time that member %d proposed is far from this node's clock", proposer)
        return is_timely

    def _want(self, outline: Outline) -> None:
        if outline.hash not in self._missing:
            self._missing[outline.hash] = {batch.digest for batch in outline.batches}
        if self._fetch is None:
            self._ask_later(FIRST_FETCH_SECONDS, outline.header.proposer)

    def _ask_later(self, seconds: float, *members: int) -> None:
        self._fetch = asyncio.get_running_loop().call_later(seconds, self._ask, members)

    def _ask(self, members: tuple[int, ...]) -> None:
        self._fetch = None
        for digests in self._missing.values():
            digests -= {digest for digest in digests if self._pool.get(digest)}
        # One request for each block, so that a made-up block cannot crowd out a real one.
        wanted = [digests for digests in self._missing.values() if digests]
        for digests in random.sample(wanted, len(wanted)):
            self._peers.send_all(members, GetBatches(list(digests)))
        if wanted:
            self._ask_later(FETCH_AGAIN_SECONDS, *self._peers.connected)
