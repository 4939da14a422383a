"""Gives the consensus engine its clock, its disk and its peers."""

import asyncio
import logging
from collections.abc import Callable

from langedu.consensus import (
    Broadcast,
    Decide,
    Effect,
    Engine,
    Evidence,
    Hold,
    LogEntry,
    Schedule,
    Send,
    Store,
    Timer,
)
from langedu.errors import LangEduError
from langedu.ledger.encoding import decode, encode
from langedu.ledger.signing import Signer
from langedu.ledger.votes import Certificate
from langedu.runtime.chain import Chain, Executed
from langedu.runtime.peers import Peers
from langedu.runtime.proposals import Proposals
from langedu.store.held import HeldBatches
from langedu.store.votelog import VoteLog

RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Voting:
    def __init__(
        self,
        chain: Chain,
        signer: Signer,
        proposals: Proposals,
        peers: Peers,
        vote_log: VoteLog,
        held: HeldBatches,
        finalise: Callable[[Executed, Certificate], None],
    ) -> None:
        self._chain = chain
        self._signer = signer
        self._proposals = proposals
        self._peers = peers
        self._log = vote_log
        self._held = held
        self._finalise = finalise
        self._loop = asyncio.get_running_loop()
        self._stopped = False
        self._may_vote = True
        self._paused_at: int | None = None
        self.engine: Engine | None = None
        self.trouble: str | None = None
        """Why there is no engine, as while the disk is full."""

    def start(self) -> None:
        """Start from what the vote log holds, which is all that has ever been sent."""
        if self._stopped:
            return
        logged = self._log.entries()
        entries = None if logged is None else [decode(entry, LogEntry) for entry in logged]
        self.engine = Engine(self._signer, self._proposals, self._chain.spec.timeouts, entries)
        self.engine.may_vote = self._may_vote
        self.trouble = None
        self.next_height()
        for peer in list(self._peers.connected):
            self.tell(Engine.peer_connected, peer)

    def stop(self) -> None:
        self._stopped, self.engine = True, None

    def next_height(self) -> None:
        self.tell(Engine.start_height, self._chain.head.height + 1, self._chain.roster.validators)

    def allow(self, may_vote: bool) -> None:
        """Say whether to sign. It takes effect with the next event."""
        self._may_vote = may_vote
        if self.engine:
            self.engine.may_vote = may_vote

    def tell(self, event: Callable[..., list[Effect]], *arguments: object) -> None:
        """Pass an event to the engine, and perform what it asks for."""
        if self.engine is None:
            return
        try:
            for effect in event(self.engine, *arguments):
                self._perform(effect)
        except Exception as error:
            # The engine believes that its effects happened, so it cannot be used again.
            expected = isinstance(error, LangEduError)
            self.engine = None
            self.trouble = str(error) if expected else "voting failed, and the log says how"
            if self._paused_at != self._chain.head.height:
                log.error("voting is paused: %s", self.trouble, exc_info=not expected)
            self._paused_at = self._chain.head.height
            self._loop.call_later(RETRY_SECONDS, self.start)

    def _perform(self, effect: Effect) -> None:
        match effect:
            case Hold(outline):
                in_outbox = set(self._chain.store.blocks.signed_batches())
                batches = self._proposals.accepted[outline.hash].batches
                self._held.hold(
                    outline.hash, [b.batch for b in batches if b.header not in in_outbox]
                )
            case Store(entries):
                self._log.append(effect.height, list(map(encode, entries)))
            case Send(peer, message):
                self._peers.send(peer, message)
            case Broadcast(message):
                self._peers.send_all(self._chain.roster.validators.ids, message)
            case Schedule(timer, delay_ms):
                self._loop.call_later(delay_ms / 1000, self._fire, self.engine, timer)
            case Evidence(first, second):
                log.error("member %d signed twice at height %d", first.validator, first.height)
                self._log.keep_evidence(encode((first, second)))
            case Decide(outline, certificate):
                self._finalise(self._proposals.accepted[outline.hash], certificate)

    def _fire(self, engine: Engine | None, timer: Timer) -> None:
        if engine is self.engine:
            self.tell(Engine.timer_fired, timer)
