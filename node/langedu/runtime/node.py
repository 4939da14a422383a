"""A running node: its parts, what each peer message does, and what follows a final block."""

import asyncio
import logging
from contextlib import suppress

from langedu.consensus import Engine
from langedu.errors import InvalidError, LangEduError
from langedu.evm.transactions import Transaction
from langedu.ledger.batches import Batch
from langedu.ledger.encoding import decode
from langedu.ledger.members import Roster
from langedu.ledger.signing import Signer
from langedu.ledger.submissions import Submission
from langedu.ledger.votes import Certificate
from langedu.network import messages
from langedu.network.sync import Sync
from langedu.network.transport import Transport
from langedu.runtime.chain import Chain, Executed
from langedu.runtime.clock import now_ms
from langedu.runtime.confirmations import Confirmations
from langedu.runtime.dispatch import Dispatch
from langedu.runtime.home import Home
from langedu.runtime.identity import open_chain
from langedu.runtime.mempool import Mempool
from langedu.runtime.peers import PeerMessage, Peers
from langedu.runtime.plugins.host import PluginHost
from langedu.runtime.pool import BatchPool
from langedu.runtime.proposals import Proposals
from langedu.runtime.reading import history_settings
from langedu.runtime.replica import Replica
from langedu.runtime.voting import Voting
from langedu.runtime.writer import Writer
from langedu.store.held import HeldBatches
from langedu.store.votelog import VoteLog

_LONGEST_SLEEP_SECONDS = 60.0
"""A timer stands still while a laptop sleeps, so a distant expiry is looked at again."""

log = logging.getLogger(__name__)


class Node:
    def __init__(self, home: Home) -> None:
        self.home, self.config, self.keys = home, home.config(), home.keys()
        self.chain: Chain = open_chain(home)
        chain = self.chain
        self.spec, self.store, self.member = chain.spec, chain.store, chain.store.member
        self.signer = signer = Signer(chain.spec.genesis, self.member, self.keys.node_keys.signing)
        self.peers = peers = Peers(Transport(signer.key, signer.genesis, self.config.listen, self))
        self.pool, self.mempool = pool, mempool = BatchPool(chain), Mempool(chain)
        self.replica = Replica(chain, self._finalise, self._bodies_arrived)
        self.sync = Sync(self.replica, peers.send)
        self.vote_log, self._held = VoteLog.open(home.vote_log), HeldBatches(home.held)
        self._proposals = Proposals(chain, pool, mempool, peers, self.replica.owes)
        self.voting = Voting(
            chain, signer, self._proposals, peers, self.vote_log, self._held, self._finalise
        )
        self._dispatch = Dispatch(
            chain, signer, pool, mempool, peers, self.is_caught_up, self._work_arrived
        )
        self.confirmations = Confirmations(chain, signer, peers)
        self.writer = Writer(chain, self.config.outbox_limit, self._written)
        settings = history_settings(home.database, self.keys.reading_keys(self.member))
        self.plugins = PluginHost("langedu.runtime.history:open_history", lambda: settings)
        self.clock_offsets_ms: dict[int, int] = {}
        """How far each peer's clock is ahead of this node's."""
        self.ended = asyncio.Event()
        """Set when the chain admits this node or replaces its key, so that it must start anew."""
        self.fatal: str | None = None
        """Why the node has ended for good, if it has."""
        self.stirred = asyncio.Event()
        """Set by each write, block and peer's status. Housekeeping clears it."""
        self.attaching = asyncio.Lock()
        """Held while this node claims its own folders, since a second invitation ends the first."""
        self._next_block = asyncio.Event()
        self._expiry: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        if self.vote_log.lost:
            log.warning("the vote log is %s: not signing until that is safe", self.vote_log.lost)
        for batch in self.store.outbox.signed_batches():
            self.pool.add(batch)
        for held in self._held:
            with suppress(InvalidError):
                self.pool.offer(held, needed=True)
        self.peers.transport.set_members(self.chain.roster.members.values())
        await self.peers.transport.start()
        self.confirmations.settle()
        self.voting.allow(not self.replica.owes())
        self.voting.start()
        self._watch_expiry()
        self._dispatch.poke()

    async def stop(self) -> None:
        self.voting.stop()
        self.sync.stop()
        await self.peers.transport.stop()
        await self.plugins.close()
        self._dispatch.stop()
        self._proposals.reset()
        self.confirmations.stop()
        if self._expiry:
            self._expiry.cancel()
        self.vote_log.close()
        self.store.close()

    @property
    def is_member(self) -> bool:
        return self.chain.roster.with_key(bytes(self.signer.key.verify_key)) is not None

    def is_caught_up(self) -> bool:
        if not self.is_member or self.ended.is_set() or self.replica.owes():
            return False
        return self.sync.is_caught_up(self.member, self.chain.roster.validators)

    async def next_block(self) -> None:
        await self._next_block.wait()

    def submit(self, raw_transaction: bytes) -> Transaction:
        """Vouch for a transaction, and send it to the validators until it is final."""
        submission = Submission.sign(self.signer, raw_transaction)
        transaction = self.mempool.offer(submission)
        self.peers.send_all(self.chain.roster.validators.ids, submission)
        self._dispatch.poke()
        self._work_arrived()
        return transaction

    def connected(self, member: int) -> None:
        self.peers.connected.add(member)
        self.peers.send(member, messages.Status(self.chain.head.height, now_ms()))
        self.voting.tell(Engine.peer_connected, member)
        self._dispatch.inform([member])

    def disconnected(self, member: int) -> None:
        self.peers.connected.discard(member)
        self.clock_offsets_ms.pop(member, None)
        self.sync.lost(member)
        self.voting.tell(Engine.peer_disconnected, member)

    def received(self, member: int, message: bytes) -> None:
        try:
            decoded = decode(message, PeerMessage)
        except InvalidError as error:
            self.peers.transport.drop(member, f"it sent {error}")
            return
        try:
            self._handle(member, decoded)
        except LangEduError as error:
            log.info("ignored a message from member %d: %s", member, error)

    def _handle(self, member: int, message: PeerMessage) -> None:
        match message:
            case messages.Status(height, clock_ms):
                self.clock_offsets_ms[member] = clock_ms - now_ms()
                self.sync.heard(member, height)
                self.stirred.set()
                self._dispatch.poke()
            case Batch(header):
                needed = self._proposals.needs(header)
                if (needed or header.member == member) and self.pool.offer(message, needed=needed):
                    self.voting.tell(Engine.recheck)
            case Submission():
                if message.member == member:
                    self.mempool.offer(message)
                    self._work_arrived()
            case messages.GetBatches() | messages.GetBlocks() | messages.GetBodies():
                self._serve(member, message)
            case messages.Blocks() | messages.Bodies():
                self.sync.received(member, message)
            case messages.GetConfirmation():
                self.confirmations.asked(member, message)
            case messages.Confirmation():
                self.confirmations.received(member, message)
            case _:
                self.voting.tell(Engine.received, member, message)

    def _serve(
        self, member: int, request: messages.GetBatches | messages.GetBlocks | messages.GetBodies
    ) -> None:
        if self.peers.is_busy(member):
            return
        match request:
            case messages.GetBlocks(first):
                self.peers.send(member, self.replica.serve_blocks(first))
            case messages.GetBodies(positions):
                self.peers.send(member, self.replica.serve_bodies(positions))
            case messages.GetBatches(digests):
                for batch in filter(None, map(self.pool.get, dict.fromkeys(digests))):
                    if not self.peers.is_busy(member):
                        self.peers.send(member, batch.batch)

    def _finalise(self, block: Executed, certificate: Certificate) -> None:
        before = self.chain.roster
        consequences = self.chain.apply(block, certificate)
        if consequences.lost:
            self.plugins.forget()
        elif consequences.gained:
            self.plugins.data_changed()
        self._held.release()
        self._proposals.reset()
        self.peers.send_all(self.peers.connected, messages.Status(self.chain.head.height, now_ms()))
        rekeyed = self._follow_roster(before)
        self.pool.prune(rekeyed)
        self.mempool.prune(rekeyed)
        self.confirmations.settle(deleted=consequences.deleted)
        self.stirred.set()
        self._next_block.set()
        self._next_block = asyncio.Event()
        self._watch_expiry()
        self._dispatch.poke()
        self.voting.allow(not self.replica.owes())
        self.voting.next_height()

    def _follow_roster(self, before: Roster) -> set[int]:
        """Connect to whom the chain now names. Return the members whose keys no longer count."""
        roster = self.chain.roster
        if roster is before:
            return set()
        rekeyed = {m.id for m in before.members.values() if not roster.with_key(m.signing_key)}
        self.peers.transport.set_members(roster.members.values())
        self._dispatch.inform(set(roster.validators.ids).difference(before.validators.ids))
        if self.member in rekeyed or (not self.member and self.is_member):
            self.ended.set()
        return rekeyed

    def _bodies_arrived(self) -> None:
        self.plugins.data_changed()
        self.pool.prune(set())
        self._dispatch.poke()
        self.voting.allow(not self.replica.owes())
        self.voting.tell(Engine.recheck)

    def _written(self) -> None:
        self.stirred.set()
        self.plugins.data_changed()
        self._dispatch.poke()

    def _work_arrived(self) -> None:
        self.voting.tell(Engine.work_arrived)

    def _watch_expiry(self) -> None:
        """A grant that falls due is work, although nobody sends anything."""
        if self._expiry:
            self._expiry.cancel()
        if (expiry := self.store.folders.next_expiry()) is not None:
            seconds = min(max(expiry - now_ms() / 1000, 0.1), _LONGEST_SLEEP_SECONDS)
            self._expiry = asyncio.get_running_loop().call_later(seconds, self._expiry_is_near)

    def _expiry_is_near(self) -> None:
        self._watch_expiry()
        self._work_arrived()
