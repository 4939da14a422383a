"""A running node: its parts, what each peer message does, and what follows a final block."""

import asyncio
import gc
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from langedu.consensus import Engine
from langedu.consensus.messages import Inquiry
from langedu.errors import InvalidError, LangEduError
from langedu.evm.transactions import Transaction
from langedu.ledger.batches import Batch
from langedu.ledger.blocks import FORMAT_VERSION
from langedu.ledger.encoding import decode
from langedu.ledger.keys import derive
from langedu.ledger.members import Member, Roster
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
from langedu.runtime.drafting import Drafting
from langedu.runtime.home import Home
from langedu.runtime.identity import keys_in_use, open_chain
from langedu.runtime.light import FolderWatch
from langedu.runtime.mempool import Mempool
from langedu.runtime.peers import PeerMessage, Peers
from langedu.runtime.plugins.host import PluginHost
from langedu.runtime.pool import BatchPool
from langedu.runtime.proposals import Proposals
from langedu.runtime.reading import history_settings
from langedu.runtime.replica import Replica
from langedu.runtime.serving import Request, Server, Turns
from langedu.runtime.statuses import Statuses
from langedu.runtime.voting import Voting
from langedu.runtime.writer import Writer
from langedu.store.forwards import Forwards
from langedu.store.held import HeldBatches
from langedu.store.votelog import VoteLog

_FAREWELL_SECONDS = 2.0
_LONGEST_SLEEP_SECONDS = 60.0
"""A timer stands still while a laptop sleeps, so a distant expiry is looked at again."""

log = logging.getLogger(__name__)


class Node:
    def __init__(self, home: Home) -> None:
        self.home, self.config = home, home.config()
        self.chain: Chain = open_chain(home)
        chain = self.chain
        self.keys = keys_in_use(home, chain.roster)
        chain.store.become(light=self.config.light)
        self.spec, self.store, self.member = chain.spec, chain.store, chain.store.member
        self.signer = signer = Signer(chain.spec.genesis, self.member, self.keys.node_keys.signing)
        self.peers = peers = Peers(Transport(signer.key, signer.genesis, self.config.listen, self))
        self.pool, self.mempool = pool, mempool = BatchPool(chain), Mempool(chain)
        self.replica = Replica(chain, self._finalise, self._bodies_arrived)
        self.sync = Sync(self.replica, peers.send)
        self.folder_watch = FolderWatch(chain, peers, self.sync) if self.config.light else None
        self._server, self._turns = Server(chain, signer, pool, peers), Turns(peers)
        self.vote_log, self._held = VoteLog.open(home.vote_log), HeldBatches(home.held)
        self._proposals = Proposals(chain, pool, mempool, peers, self.replica.owes)
        self.voting = Voting(
            chain, signer, self._proposals, peers, self.vote_log, self._held, self._finalise
        )
        self._dispatch = Dispatch(
            chain, signer, pool, mempool, peers, self.is_caught_up, self._work_arrived
        )
        # Not from the index key, which plugins' workers are given.
        self.forwards = Forwards(
            self.store.db, derive(self.keys.all_node_keys[-1].secret, "forwarding")
        )
        self.confirmations = Confirmations(chain, signer, peers, self.forwards)
        self.writer = Writer(chain, self.config.outbox_limit, self._written)
        reading_keys = self.keys.reading_keys(self.member)
        self.drafting = Drafting(
            self.store.drafter, reading_keys.index_key, self.member, self.spec.limits.entry_bytes
        )
        settings = history_settings(home.database, reading_keys)
        self.plugins = PluginHost("langedu.runtime.history:open_history", lambda: settings)
        self.statuses = Statuses(chain)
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
        network = home.network()
        self.known_height = network.height if network else 0
        """A height that the chain is known to have reached, perhaps with other members."""
        self._known_members = home.known_members()

    async def start(self) -> None:
        if self.vote_log.lost:
            log.warning("the vote log is %s: not signing until that is safe", self.vote_log.lost)
        for batch in self.store.outbox.signed_batches():
            self.pool.add(batch)
        for held in self._held:
            with suppress(InvalidError):
                self.pool.offer(held, needed=True)
        self._link()
        await self.peers.transport.start()
        self.confirmations.settle()
        self._allow_voting()
        self.voting.start()
        self._watch_expiry()
        self._dispatch.poke()
        # A batch makes thousands of short-lived tuples, and few cycles.
        gc.set_threshold(50_000)

    async def stop(self) -> None:
        self.voting.stop()
        self.sync.stop()
        await self.peers.transport.stop()
        await self.plugins.close()
        await self.drafting.stop()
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
        if not self.is_member or self.ended.is_set() or not self._is_whole():
            return False
        return self.sync.is_caught_up(self.member, self.chain.roster.validators)

    def awaited_members(self) -> list[int]:
        """A sole validator that lost its vote log would fork from any block that it has lost."""
        is_sole = self.chain.roster.validators.ids == (self.member,)
        if is_sole and not self.vote_log.intact and not self.config.resume_alone:
            return self.statuses.may_be_ahead()
        return []

    async def next_block(self) -> None:
        """Wait for the next block, or for bodies that were owed."""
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
        self.peers.send(member, self.statuses.own())
        self.voting.tell(Engine.peer_connected, member)
        self._dispatch.inform([member])

    def disconnected(self, member: int) -> None:
        self.peers.connected.discard(member)
        self.statuses.forget(member)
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
            case messages.Status():
                self._heard(member, message)
            case Batch(header):
                needed = self._proposals.needs(header)
                if (needed or header.member == member) and self.pool.offer(message, needed=needed):
                    self.voting.tell(Engine.recheck)
            case Submission():
                if message.member == member:
                    self.mempool.offer(message)
                    self._work_arrived()
            case _ if isinstance(message, Request):
                self._turns.take(member, partial(self._server.serve, member, message))
            case messages.Digests() | messages.Listing():
                if self.folder_watch:
                    self.folder_watch.received(member, message)
            case messages.Blocks() | messages.Bodies():
                self.sync.received(member, message)
            case messages.GetConfirmation():
                self._turns.take(member, partial(self.confirmations.asked, member, message))
            case messages.Confirmation():
                self.confirmations.received(member, message)
            case Inquiry():
                self._turns.take(
                    member, partial(self.voting.tell, Engine.received, member, message)
                )
            case _:
                self.voting.tell(Engine.received, member, message)

    def _heard(self, member: int, status: messages.Status) -> None:
        self.statuses.hear(member, status)
        if newer := self.statuses.newer_format():
            self.fatal = (
                f"the network makes blocks of format {newer}, and this version of "
                f"LangEdu reads format {FORMAT_VERSION}: upgrade this node"
            )
            self._end()
            return
        if not status.light:
            self.sync.heard(member, status.height)
        if not self.vote_log.intact:
            self._allow_voting()
            self.voting.tell(Engine.recheck)
        self.stirred.set()
        self._dispatch.poke()

    def _end(self) -> None:
        """Later blocks would be applied as the wrong member, or in the wrong format."""
        self.replica.is_closed = True
        self.ended.set()

    def _finalise(self, block: Executed, certificate: Certificate) -> None:
        before = self.chain.roster
        consequences = self.chain.apply(block, certificate)
        if consequences.lost:
            self.plugins.forget()
        elif consequences.gained:
            self.plugins.data_changed()
        self._held.release()
        self._proposals.reset()
        self.peers.send_all(self.peers.connected, self.statuses.own())
        rekeyed = self._follow_roster(before)
        self.pool.prune(rekeyed)
        self.mempool.prune(rekeyed)
        self.confirmations.settle(deleted=consequences.deleted)
        if self.folder_watch:
            self.folder_watch.block_applied(block.outline)
        self._announce_progress()
        self._watch_expiry()
        self._dispatch.poke()
        self._allow_voting()
        self.voting.next_height()

    def _follow_roster(self, before: Roster) -> set[int]:
        """Connect to whom the chain now names. Return the members whose keys no longer count."""
        roster = self.chain.roster
        if self.chain.head.height == self.known_height:
            self._link()
        if roster is before:
            return set()
        rekeyed = {m.id for m in before.members.values() if not roster.with_key(m.signing_key)}
        # An old key stays linked a moment, so that its node gets the block that ends it.
        self._link(leaving=[before.members[member] for member in rekeyed])
        asyncio.get_running_loop().call_later(_FAREWELL_SECONDS, self._link)
        self._dispatch.inform(set(roster.validators.ids).difference(before.validators.ids))
        if self.member in rekeyed or (not self.member and self.is_member):
            self._end()
        return rekeyed

    def _link(self, leaving: Sequence[Member] = ()) -> None:
        members = dict(self.chain.roster.members)
        if self.chain.head.height < self.known_height:
            members |= {member.id: member for member in self._known_members}
        self.peers.transport.set_members([*leaving, *members.values()])

    def _is_whole(self) -> bool:
        is_behind = self.chain.head.height < self.known_height or self.awaited_members()
        return not is_behind and not self.replica.owes()

    def _allow_voting(self) -> None:
        self.voting.allow(self._is_whole() and not self.config.light)

    def _announce_progress(self) -> None:
        self.stirred.set()
        self._next_block.set()
        self._next_block = asyncio.Event()

    def _bodies_arrived(self) -> None:
        self._announce_progress()
        self.plugins.data_changed()
        self.pool.prune(set())
        self._dispatch.poke()
        self._allow_voting()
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
