"""Emptying the write-ahead log after an erasure, and members' signed word that they have."""

import asyncio
from contextlib import suppress

from langedu.ledger.signing import Purpose, Signer, is_signed
from langedu.network.messages import Confirmation, GetConfirmation
from langedu.runtime.chain import Chain
from langedu.runtime.peers import Peers
from langedu.store import backlog
from langedu.store.forwards import Forwards

RETRY_SECONDS = 0.2


class Confirmations:
    def __init__(self, chain: Chain, signer: Signer, peers: Peers, forwards: Forwards) -> None:
        self._forwards = forwards
        self._chain = chain
        self._signer = signer
        self._peers = peers
        self._scrub_due = True
        self._retry: asyncio.TimerHandle | None = None
        self._asked: dict[int, set[int]] = {}
        self._gathering: list[tuple[int, dict[int, Confirmation]]] = []
        self._progress = asyncio.Event()

    def settle(self, *, deleted: bool = False) -> None:
        """Call at start-up and after each block."""
        self.stop()
        if self._scrub_due or deleted:
            self._scrub_due = not self._chain.store.db.scrub()
        if self._scrub_due:
            self._retry = asyncio.get_running_loop().call_later(RETRY_SECONDS, self.settle)
            return
        store = self._chain.store
        if any(self._asked.values()) and (store.learners.doomed() or backlog.is_due(store.db)):
            # The block that erases those will bring this node back here.
            return
        for member, heights in self._asked.items():
            for height in [each for each in heights if each <= self._chain.head.height]:
                heights.remove(height)
                signature = self._signer.sign(Purpose.ERASURE, self._statement(height))
                answer = Confirmation(height, signature, self._forwards.contacted()[:256])
                if member == self._signer.member:
                    self.received(member, answer)
                else:
                    self._peers.send(member, answer)

    def stop(self) -> None:
        if self._retry:
            self._retry.cancel()
            self._retry = None

    def asked(self, member: int, request: GetConfirmation) -> None:
        heights = self._asked.setdefault(member, set())
        if len(heights) < 64:
            heights.add(request.height)
            self.settle()

    def received(self, member: int, answer: Confirmation) -> None:
        chain = self._chain
        for height, answers in self._gathering:
            if height == answer.height and member in chain.roster.members:
                key, content = chain.roster.member(member).signing_key, self._statement(height)
                if is_signed(key, answer.signature, Purpose.ERASURE, chain.spec.genesis, content):
                    answers[member] = answer
                    self._progress.set()

    async def gather(self, height: int, seconds: float) -> dict[int, Confirmation]:
        """The confirmations that this node and those in reach give in time."""
        asked = {self._signer.member, *self._peers.connected}
        answers: dict[int, Confirmation] = {}
        self._gathering.append(gathering := (height, answers))
        try:
            self._peers.send_all(asked, GetConfirmation(height))
            self.asked(self._signer.member, GetConfirmation(height))
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not asked <= answers.keys():
                        self._progress.clear()
                        await self._progress.wait()
        finally:
            self._gathering = [each for each in self._gathering if each is not gathering]
        return answers

    def _statement(self, height: int) -> tuple[int, bytes | None]:
        return height, self._chain.store.contracts.header_hash(height)
