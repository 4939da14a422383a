"""Searching for logs, once or by a filter that is polled."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from typing import TypeGuard

from langedu.api.rpc.blocks import FinalBlock, height_of
from langedu.api.rpc.values import Criteria, Json, from_hex
from langedu.errors import BusyError, InvalidError, NotFoundError, TooLargeError
from langedu.evm.receipts import Log
from langedu.runtime.chain import Chain
from langedu.store.receipts import heights_of_transactions

MAX_TRANSACTIONS = 50_000
"""What one search reads. Blocks with no transaction cost nothing, so their number is not capped."""
MAX_LOGS = 10_000
MAX_LOG_BYTES = 8 * 2**20
MAX_FILTERS = 256
MAX_NEW_BLOCKS = 1_000
FILTER_SECONDS = 300.0


class Search:
    def __init__(self, chain: Chain, criteria: Criteria) -> None:
        if criteria.block_hash and (criteria.from_block or criteria.to_block):
            raise InvalidError("give either blockHash, or fromBlock and toBlock")
        numbers = [
            int(tag, 16) for tag in (criteria.from_block, criteria.to_block) if _is_number(tag)
        ]
        if numbers != sorted(numbers):
            raise InvalidError("invalid block range: fromBlock is after toBlock")
        self._chain = chain
        self._first = criteria.block_hash or criteria.from_block
        self._last = criteria.block_hash or criteria.to_block
        self._addresses = _alternatives(criteria.address)
        self._topics = list(map(_alternatives, criteria.topics or ()))

    async def everything(self) -> list[Json]:
        heights = self._heights(self._first)
        logs, end = await self._scan(heights)
        if end < heights.stop:
            raise TooLargeError(
                f"a search reads {MAX_TRANSACTIONS:,} transactions and returns {MAX_LOGS:,} logs "
                f"at most: ask for blocks [{hex(heights.start)}, {hex(end - 1)}] first"
            )
        return logs

    async def since(self, height: int) -> tuple[list[Json], int]:
        """The logs from this height on, and the height to go on from."""
        heights = self._heights(self._first if _is_number(self._first) else "earliest")
        logs, end = await self._scan(range(max(height, heights.start), heights.stop))
        return logs, max(height, end)

    def _heights(self, start: str | None) -> range:
        first, last = height_of(self._chain, start), height_of(self._chain, self._last)
        if first is None or last is None:
            raise NotFoundError("header not found: this node has no block with that hash")
        end = min(last, self._chain.head.height) + 1
        return range(min(first, end), end)

    async def _scan(self, heights: range) -> tuple[list[Json], int]:
        """Whole blocks, until a limit is reached. Returns the first height that is left out."""
        held = heights_of_transactions(self._chain.store.db, heights, MAX_TRANSACTIONS + 1)
        end = held[-1] if len(held) > MAX_TRANSACTIONS else heights.stop
        found: list[Json] = []
        size = 0
        for height in dict.fromkeys(each for each in held if each < end):
            block = FinalBlock(self._chain, height)
            matching = [placed for placed in block.logs() if self._matches(placed[-1])]
            size += sum(len(log.data) for _, _, log in matching)
            if found and (len(found) + len(matching) > MAX_LOGS or size > MAX_LOG_BYTES):
                return found, height
            found += (block.log(*placed) for placed in matching)
            await asyncio.sleep(0)
        return found, end

    def _matches(self, log: Log) -> bool:
        wanted = zip((self._addresses, *self._topics), (log.address, *log.topics), strict=False)
        return len(self._topics) <= len(log.topics) and all(
            not allowed or value in allowed for allowed, value in wanted
        )


def _is_number(tag: str | None) -> TypeGuard[str]:
    return tag is not None and tag.startswith("0x")


def _alternatives(given: str | list[str] | list[str | None] | None) -> set[bytes]:
    """Empty where anything matches."""
    listed = given if isinstance(given, list) else [given]
    return {from_hex(each) for each in listed if each} if all(listed) else set()


@dataclass
class _Filter:
    search: Search | None
    """None for a filter of new blocks."""
    next_height: int
    polled: float = field(default_factory=time.monotonic)
    polling: asyncio.Lock = field(default_factory=asyncio.Lock)


class Filters:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._filters: dict[int, _Filter] = {}

    def add(self, search: Search | None) -> int:
        stale = time.monotonic() - FILTER_SECONDS
        self._filters = {key: each for key, each in self._filters.items() if each.polled > stale}
        if len(self._filters) >= MAX_FILTERS:
            raise BusyError(f"{MAX_FILTERS} filters are in use: uninstall one")
        key = secrets.randbits(127) | 1 << 127
        self._filters[key] = _Filter(search, self._chain.head.height + 1)
        return key

    def remove(self, key: int) -> bool:
        return self._filters.pop(key, None) is not None

    async def changes(self, key: int) -> list[Json] | list[str]:
        polled = self._poll(key)
        async with polled.polling:
            if polled.search:
                logs, polled.next_height = await polled.search.since(polled.next_height)
                return logs
            heights = range(polled.next_height, self._chain.head.height + 1)[:MAX_NEW_BLOCKS]
            polled.next_height += len(heights)
            return [FinalBlock(self._chain, height).hash for height in heights]

    async def everything(self, key: int) -> list[Json]:
        if search := self._poll(key).search:
            return await search.everything()
        raise InvalidError("that is a filter of blocks, which has no logs")

    def _poll(self, key: int) -> _Filter:
        if key not in self._filters:
            raise NotFoundError("filter not found: it was left idle, or the node has restarted")
        self._filters[key].polled = time.monotonic()
        return self._filters[key]
