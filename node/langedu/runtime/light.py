"""How a light node comes to hold its own learners' entries and the catalogue, and all of them.

Over a third of the validators, so at least one honest one, must sign the same digest of a folder.
Any peer can then list it, and an entry that is missing is owed until it arrives with its proof.
"""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress
from itertools import islice

from langedu.errors import UnavailableError
from langedu.ledger.blocks import Outline
from langedu.ledger.entries import public_folder
from langedu.ledger.signing import Purpose, is_signed
from langedu.network.messages import MAX_FOLDERS, Digests, GetDigests, GetListing, Listing
from langedu.network.sync import Sync
from langedu.runtime.chain import Chain
from langedu.runtime.listings import digest_of, listing_at
from langedu.runtime.peers import Peers

ANSWER_SECONDS = 5.0
REST_SECONDS = 0.25
REST_SECONDS_PER_ENTRY = 0.000_2
"""A validator reads a whole folder to state its digest, so large ones are asked for less often."""

log = logging.getLogger(__name__)


class FolderWatch:
    def __init__(self, chain: Chain, peers: Peers, sync: Sync) -> None:
        self._chain = chain
        self._store = chain.store
        self._peers = peers
        self._sync = sync
        self._loop = asyncio.get_running_loop()
        self._answers: asyncio.Queue[tuple[int, Digests | Listing]] = asyncio.Queue(256)
        self._stirred = asyncio.Event()
        self._rests_until: dict[bytes, float] = {}
        self.unconfirmed: set[bytes] = set()
        """The folders that may have gained entries which this node does not know of."""
        self.omitters: set[int] = set()
        """The members whose last listing was not the one that the validators signed."""
        self._doubt(chain.members.names)

    def block_applied(self, outline: Outline) -> None:
        self._doubt({batch.member for batch in outline.batches})

    def received(self, member: int, answer: Digests | Listing) -> None:
        with suppress(asyncio.QueueFull):
            self._answers.put_nowait((member, answer))

    async def run(self) -> None:
        while True:
            await self._stirred.wait()
            rested = (
                f for f in self.unconfirmed if self._rests_until.get(f, 0) <= self._loop.time()
            )
            if folders := list(islice(rested, MAX_FOLDERS)):
                try:
                    await self._confirm(folders)
                except UnavailableError as error:
                    log.error("cannot note what to fetch: %s", error)
            if not self.unconfirmed:
                self._stirred.clear()
            await asyncio.sleep(REST_SECONDS)

    def _doubt(self, authors: Collection[int]) -> None:
        store = self._store
        self.unconfirmed.update(public_folder(each) for each in authors if each != store.member)
        self.unconfirmed.update(folder.name for folder in store.folders.claimed_and_readable())
        self._stirred.set()

    async def _confirm(self, folders: list[bytes]) -> None:
        chain, height = self._chain, self._chain.head.height
        validators, heights = chain.roster.validators, self._sync.heights()
        level = [m for m in validators.ids if height <= heights.get(m, -1) <= height + 100]
        needed = len(validators) // 3 + 1
        if len(level) < needed:
            return
        agreed = await self._agreed_digests(level, needed, GetDigests(height, folders))
        for folder, digest in agreed.items():
            listing = listing_at(self._store, folder, height)
            if digest_of(listing) != digest:
                stated = await self._listing(level, GetListing(height, folder), digest)
                if stated is None:
                    continue
                self._owe(listing := stated, height)
            self._rests_until[folder] = self._loop.time() + len(listing) * REST_SECONDS_PER_ENTRY
            if chain.head.height == height:
                self.unconfirmed.discard(folder)

    async def _agreed_digests(
        self, members: list[int], needed: int, request: GetDigests
    ) -> dict[bytes, bytes]:
        keys, genesis = self._chain.roster.validators.keys, self._chain.spec.genesis

        def is_genuine(member: int, answer: Digests | Listing) -> bool:
            if not isinstance(answer, Digests) or len(answer.digests) != len(request.folders):
                return False
            content = (request.height, request.folders, answer.digests)
            return is_signed(keys[member], answer.signature, Purpose.FOLDERS, genesis, content)

        votes, agreed = Counter[tuple[bytes, bytes]](), {}
        async for answer in self._ask(members, request, is_genuine):
            if isinstance(answer, Digests):
                votes.update(zip(request.folders, answer.digests, strict=True))
                agreed = dict(vote for vote, count in votes.items() if count >= needed)
                if len(agreed) == len(request.folders):
                    break
        return agreed

    async def _listing(
        self, members: list[int], request: GetListing, digest: bytes
    ) -> list[int] | None:
        def is_answer(_: int, answer: Digests | Listing) -> bool:
            return isinstance(answer, Listing) and (answer.height, answer.folder) == (
                request.height,
                request.folder,
            )

        for member in random.sample(members, len(members)):
            async for answer in self._ask([member], request, is_answer):
                if isinstance(answer, Listing) and digest_of(answer.positions) == digest:
                    self.omitters.discard(member)
                    return answer.positions
                # One that is further on may have applied an erasure which this node has not.
                if self._sync.heights().get(member) == request.height:
                    log.warning("member %d left something out of a folder's listing", member)
                    self.omitters.add(member)
        return None

    async def _ask(
        self,
        members: list[int],
        request: GetDigests | GetListing,
        answers_it: Callable[[int, Digests | Listing], bool],
    ) -> AsyncIterator[Digests | Listing]:
        """Yield each member's first answer, until all have answered or the time is up."""
        self._peers.send_all(members, request)
        silent, deadline = set(members), self._loop.time() + ANSWER_SECONDS
        while silent:
            try:
                async with asyncio.timeout_at(deadline):
                    member, answer = await self._answers.get()
            except TimeoutError:
                return
            if member in silent and answers_it(member, answer):
                silent.remove(member)
                yield answer

    def _owe(self, listing: list[int], height: int) -> None:
        store, wanted = self._store, set(listing)
        for later in range(height + 1, self._chain.head.height + 1):
            wanted.difference_update(store.blocks.outline(later)[0].erased)
        with store.db.transaction():
            store.entries.owe(wanted)
        self._sync.poll()
