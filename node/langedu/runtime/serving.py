"""Answering peers' requests, with a fair share of this node's time for each."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from langedu.errors import LangEduError
from langedu.ledger.blocks import encode_block
from langedu.ledger.signing import Purpose, Signer
from langedu.network import messages
from langedu.runtime.chain import Chain
from langedu.runtime.listings import digest_of, listing_at
from langedu.runtime.peers import PeerMessage, Peers
from langedu.runtime.pool import BatchPool

ANSWER_BYTES = 4 * 2**20
ANSWER_BLOCKS = 64
ANSWER_PATHS = 256
WAITING_REQUESTS = 8
_BODIES_AT_A_TIME = 16

Request = (
    messages.GetBatches
    | messages.GetBlocks
    | messages.GetBodies
    | messages.GetDigests
    | messages.GetListing
)
T = TypeVar("T")

log = logging.getLogger(__name__)


class Turns:
    """Runs each peer's jobs in order, and rests from that peer for as long as each one took."""

    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[int, deque[Callable[[], None]]] = {}

    def take(self, member: int, job: Callable[[], None]) -> None:
        if member in self._waiting:
            self._waiting[member].append(job)
        else:
            self._waiting[member] = deque([job], WAITING_REQUESTS)
            self._run(member)

    def _run(self, member: int) -> None:
        if not self._waiting[member] or member not in self._peers.connected:
            del self._waiting[member]
            return
        job, start = self._waiting[member].popleft(), time.perf_counter()
        try:
            if not self._peers.is_busy(member):
                job()
        except LangEduError as error:
            log.info("ignored a request from member %d: %s", member, error)
        finally:
            self._loop.call_later(time.perf_counter() - start, self._run, member)


class Server:
    def __init__(self, chain: Chain, signer: Signer, pool: BatchPool, peers: Peers) -> None:
        self._chain = chain
        self._store = chain.store
        self._signer = signer
        self._pool = pool
        self._peers = peers

    def serve(self, member: int, request: Request) -> None:
        for answer in self._answers(member, request):
            if self._peers.is_busy(member):
                return
            self._peers.send(member, answer)

    def _answers(self, member: int, request: Request) -> Iterator[PeerMessage]:
        store = self._store
        match request:
            case messages.GetBatches(digests):
                yield from (b.batch for b in filter(None, map(self._pool.get, set(digests))))
            case _ if store.is_light:
                return
            case messages.GetBlocks(first, light):
                yield self._blocks(first, member if light else None)
            case messages.GetBodies(positions, with_paths):
                yield self._bodies(positions, with_paths)
            case messages.GetListing(height, folder) if self._can_list(height):
                yield messages.Listing(height, folder, listing_at(store, folder, height))
            case messages.GetDigests(height, folders) if self._can_list(height):
                digests = [digest_of(listing_at(store, folder, height)) for folder in folders]
                signature = self._signer.sign(Purpose.FOLDERS, (height, folders, digests))
                yield messages.Digests(height, digests, signature)

    def _can_list(self, height: int) -> bool:
        return height <= self._chain.head.height and not self._store.entries.owed(1)

    def _blocks(self, first: int, only: int | None) -> messages.Blocks:
        chain = self._chain
        heights = range(max(first, 1), chain.head.height + 1)[:ANSWER_BLOCKS]
        blocks = (encode_block(chain.block(h, only), chain.spec.magic_number) for h in heights)
        return messages.Blocks(_fill(blocks, len))

    def _bodies(self, positions: Sequence[int], with_paths: bool) -> messages.Bodies:
        store, outbox = self._store, self._store.outbox.span
        final = [position for position in positions if position not in outbox]
        starts = range(0, len(final), _BODIES_AT_A_TIME)
        chunks = (store.entries.bodies(final[i : i + _BODIES_AT_A_TIME]) for i in starts)
        bodies = _fill((row for chunk in chunks for row in chunk.items()), lambda row: len(row[1]))
        if not with_paths:
            return messages.Bodies([(position, body, []) for position, body in bodies])
        wanted = dict(bodies[:ANSWER_PATHS])
        return messages.Bodies([(p, wanted[p], path) for p, path in store.paths.work_out(wanted)])


def _fill(items: Iterable[T], size: Callable[[T], int]) -> list[T]:
    """The first items, until they make an answer's worth of bytes."""
    taken, room = [], ANSWER_BYTES
    for item in items:
        taken.append(item)
        room -= size(item)
        if room <= 0:
            break
    return taken
