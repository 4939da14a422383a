"""Batches that wait for a block."""

from collections.abc import Iterator, Sequence
from itertools import chain as flatten
from itertools import islice, zip_longest

from langedu.errors import InvalidError
from langedu.ledger.batches import Batch, CheckedBatch, check_entries, check_signature
from langedu.ledger.entries import is_detached
from langedu.ledger.succession import MAX_BATCHES
from langedu.runtime.chain import Chain

BLOCKS_IN_FLIGHT = 2
BATCHES_IN_FLIGHT = 64
"""An honest member has no more than these on their way. A pool takes twice that from each."""


class BatchPool:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._limits = chain.spec.limits
        self._by_member: dict[int, dict[bytes, CheckedBatch]] = {}

    def get(self, digest: bytes) -> CheckedBatch | None:
        return next((held[digest] for held in self._by_member.values() if digest in held), None)

    def of(self, member: int) -> list[CheckedBatch]:
        return list(self._by_member.get(member, {}).values())

    def is_full(self, member: int, times: int = 1) -> bool:
        held = self.of(member)
        size = sum(batch.header.size for batch in held)
        most_bytes = times * BLOCKS_IN_FLIGHT * self._limits.block_bytes
        return len(held) >= times * BATCHES_IN_FLIGHT or size >= most_bytes

    def offer(self, batch: Batch, *, needed: bool = False) -> bool:
        """Check and keep a batch, unless it is known or stale. One that is `needed` always fits."""
        header, chain = batch.header, self._chain
        if self.get(header.digest) or header.number <= chain.store.blocks.tip(header.member).number:
            return False
        if not needed and self.is_full(header.member, times=2):
            return False
        check_signature(header, chain.spec.genesis, chain.roster)
        if any(map(is_detached, batch.entries)):
            raise InvalidError(f"batch {header.number} of member {header.member} lacks a body")
        longest = max(map(len, batch.entries), default=0)
        if header.size > self._limits.batch_bytes or longest > self._limits.entry_bytes:
            raise InvalidError(f"batch {header.number} of member {header.member} is too large")
        self.add(check_entries(batch))
        return True

    def add(self, batch: CheckedBatch) -> None:
        self._by_member.setdefault(batch.header.member, {})[batch.header.digest] = batch

    def has_work(self, time_ms: int) -> bool:
        return any(next(self._line(member, time_ms), None) for member in self._by_member)

    def select(self, time_ms: int) -> Sequence[CheckedBatch]:
        """Members take turns, and a different one goes first in each block."""
        lines = [self._line(member, time_ms) for member in sorted(self._by_member)]
        turn = self._chain.head.height % max(len(lines), 1)
        in_turns = filter(None, flatten.from_iterable(zip_longest(*lines[turn:], *lines[:turn])))
        chosen, room = [], self._limits.block_bytes
        for batch in islice(in_turns, MAX_BATCHES):
            room -= batch.header.size
            if room < 0:
                break
            chosen.append(batch)
        return chosen

    def prune(self, rekeyed: set[int]) -> None:
        """After a block: drop what is final or superseded, and what old keys signed."""
        store = self._chain.store
        own = {header.digest for header in store.blocks.signed_batches()}
        for member, held in list(self._by_member.items()):
            last = store.blocks.tip(member).number
            kept = {
                digest: batch
                for digest, batch in held.items()
                if batch.header.number > last and (member != store.member or digest in own)
            }
            if kept and member not in rekeyed:
                self._by_member[member] = kept
            else:
                del self._by_member[member]

    def _line(self, member: int, time_ms: int) -> Iterator[CheckedBatch]:
        """The member's batches that can follow its last final one, within its quota."""
        # Of two with one predecessor the later is taken: its author has sealed the records anew.
        after = {batch.header.previous: batch for batch in self._by_member[member].values()}
        tip = self._chain.store.blocks.tip(member)
        room = self._chain.allowance(member, time_ms).bytes
        while (batch := after.get(tip.digest)) and tip.leads_to(batch.header):
            room -= batch.header.size
            if room < 0:
                return
            yield batch
            tip = batch.header.tip
