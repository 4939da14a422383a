"""How a light node comes to hold its own learners' entries and the catalogue, and all of them.

Over a third of the validators, so at least one honest one, must sign the same digest of a folder.
Any peer can then list it, and an entry that is missing is owed until it arrives with its proof.
"""

import asyncio
import heapq
import logging
import math
import random
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection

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
OVERDUE_SECONDS = 15.0
REMEMBERED_SECONDS = 600.0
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
        self._answers: asyncio.Queue[Digests | Listing] = asyncio.Queue()
        self._awaited: set[int] = set()
        self._answers_it: Callable[[int, Digests | Listing], bool] = lambda *_: False
        self._stirred = asyncio.Event()
        self._rests_until: dict[bytes, float] = {}
        self._doubted_since: dict[bytes, float] = {}
        """The folders that may have gained entries which this node does not know of."""
        self._omitted_at: dict[int, float] = {}
        self._doubt(chain.members.names)

    def omitters(self) -> list[int]:
        """The members that lately listed less than the validators had signed for."""
        since = self._loop.time() - REMEMBERED_SECONDS
        return [member for member, time in self._omitted_at.items() if time > since]

    def is_overdue(self) -> bool:
        due = (max(since, self._rests_until.get(f, 0)) for f, since in self._doubted_since.items())
        return min(due, default=math.inf) < self._loop.time() - OVERDUE_SECONDS

    def block_applied(self, outline: Outline) -> None:
        self._doubt({batch.member for batch in outline.batches})

    def received(self, member: int, answer: Digests | Listing) -> None:
        if member in self._awaited and self._answers_it(member, answer):
            self._awaited.remove(member)
            self._answers.put_nowait(answer)

    async def run(self) -> None:
        while True:
            await self._stirred.wait()
            now, rests = self._loop.time(), self._rests_until
            rested = [folder for folder in self._doubted_since if rests.get(folder, 0) <= now]
            if folders := heapq.nsmallest(MAX_FOLDERS, rested, key=lambda f: rests.get(f, 0)):
                try:
                    await self._confirm(folders)
                except UnavailableError as error:
                    log.error("cannot note what to fetch: %s", error)
            if not self._doubted_since:
                self._stirred.clear()
            await asyncio.sleep(REST_SECONDS)

    def _doubt(self, authors: Collection[int]) -> None:
        store = self._store
        public = (public_folder(each) for each in authors if each != store.member)
        for folder in (*public, *(each.name for each in store.folders.claimed_and_readable())):
            self._doubted_since.setdefault(folder, self._loop.time())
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
                del self._doubted_since[folder]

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

        wrong: dict[int, list[int]] = {}
        for member in random.sample(members, len(members)):
            async for answer in self._ask([member], request, is_answer):
                if isinstance(answer, Listing) and digest_of(answer.positions) == digest:
                    self._blame(wrong, answer.positions)
                    return answer.positions
                # One that is further on may have applied an erasure which the others have not.
                if (
                    isinstance(answer, Listing)
                    and self._sync.heights().get(member) == request.height
                ):
                    wrong[member] = answer.positions
        return None

    def _blame(self, listings: dict[int, list[int]], signed: list[int]) -> None:
        for member, listing in listings.items():
            if not set(listing).issuperset(signed):
                log.warning("member %d left something out of a folder's listing", member)
                self._omitted_at[member] = self._loop.time()

    async def _ask(
        self,
        members: list[int],
        request: GetDigests | GetListing,
        answers_it: Callable[[int, Digests | Listing], bool],
    ) -> AsyncIterator[Digests | Listing]:
        """Yield each member's first answer, until all have answered or the time is up."""
        self._peers.send_all(members, request)
        self._answers, self._awaited, self._answers_it = asyncio.Queue(), set(members), answers_it
        deadline = self._loop.time() + ANSWER_SECONDS
        for _ in members:
            try:
                async with asyncio.timeout_at(deadline):
                    answer = await self._answers.get()
            except TimeoutError:
                return
            yield answer

    def _owe(self, listing: list[int], height: int) -> None:
        store, wanted = self._store, set(listing)
        for later in range(height + 1, self._chain.head.height + 1):
            wanted.difference_update(store.blocks.outline(later)[0].erased)
        with store.db.transaction():
            store.entries.owe(wanted)
        self._sync.poll()
