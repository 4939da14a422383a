"""Takes records and public items. Writes that arrive together share one fsync."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langedu.errors import BusyError, ConflictError, LangEduError, UnavailableError
from langedu.records.catalogue import Item
from langedu.records.statements import Agent, Statement, Version
from langedu.runtime.chain import Chain
from langedu.runtime.clock import now_us
from langedu.store.drafts import Draft
from langedu.store.recorder import Outcome

T = TypeVar("T")


class Writer:
    def __init__(self, chain: Chain, outbox_limit: int, written: Callable[[], None]) -> None:
        self._chain = chain
        self._outbox_limit = outbox_limit
        self._written = written
        self._queue: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._pending_at_most = chain.store.outbox.pending()

    async def record(
        self, statements: Sequence[Statement], authority: Agent, version: Version, *, whole: bool
    ) -> list[Outcome]:
        """Return once the statements are on disk. With `whole`, one conflict refuses them all."""
        chain = self._chain
        drafts = chain.store.drafter.draft(
            statements, authority, version, chain.spec.limits.entry_bytes
        )
        return await self.record_drafts(drafts, whole=whole)

    async def record_drafts(self, drafts: Sequence[Draft], *, whole: bool) -> list[Outcome]:
        recorder = self._chain.recorder

        def store() -> list[Outcome]:
            outcomes, new = recorder.sort_out(drafts), Outcome.STORED
            if whole and Outcome.CONFLICTING in outcomes:
                clashing = drafts[outcomes.index(Outcome.CONFLICTING)].statement_id
                raise ConflictError(f"statement {clashing}: another statement has this id")
            recorder.record(
                [d for d, each in zip(drafts, outcomes, strict=True) if each is new], now_us()
            )
            return outcomes

        return await self.commit(store, len(drafts))

    async def publish(self, items: Sequence[Item]) -> int:
        return await self.commit(lambda: self._chain.recorder.publish(items), len(items))

    async def commit(self, write: Callable[[], T], entries: int = 0) -> T:
        """Run `write` in the next transaction. It must refuse, if at all, before it writes."""
        self._make_room(entries)
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_soon(self._flush)
        done: asyncio.Future[T] = loop.create_future()
        self._queue.append((write, done))
        return await done

    def _make_room(self, entries: int) -> None:
        chain = self._chain
        if chain.store.member not in chain.roster.members:
            raise UnavailableError("this node is not a member of the network, so it cannot record")
        if entries and self._pending_at_most >= self._outbox_limit:
            self._pending_at_most = chain.store.outbox.pending()
            if self._pending_at_most >= self._outbox_limit:
                raise BusyError(
                    f"{self._pending_at_most:,} records are not final yet: send more later"
                )
        self._pending_at_most += entries

    def _flush(self) -> None:
        queue, self._queue = self._queue, []
        results: list[Any] = []
        try:
            with self._chain.store.db.transaction():
                for write, _ in queue:
                    try:
                        results.append(write())
                    except LangEduError as refusal:
                        results.append(refusal)
        except Exception as failure:
            results = [failure] * len(queue)
        for (_, done), result in zip(queue, results, strict=True):
            if not done.cancelled():
                (done.set_exception if isinstance(result, Exception) else done.set_result)(result)
        self._written()
