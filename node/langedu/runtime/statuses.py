"""What each connected peer last said of itself, and what follows for this node."""

from statistics import median
from typing import NamedTuple

from langedu.ledger.blocks import FORMAT_VERSION
from langedu.network.messages import Status
from langedu.runtime.chain import Chain
from langedu.runtime.clock import now_ms


class _Heard(NamedTuple):
    status: Status
    clock_offset_ms: int


class Statuses:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._heard: dict[int, _Heard] = {}
        self._last_heights: dict[int, int] = {}

    def own(self) -> Status:
        head = self._chain.head
        return Status(head.height, head.hash, now_ms(), self._chain.store.is_light, FORMAT_VERSION)

    def hear(self, member: int, status: Status) -> None:
        self._heard[member] = _Heard(status, status.clock_ms - now_ms())
        self._last_heights[member] = status.height

    def forget(self, member: int) -> None:
        self._heard.pop(member, None)

    def clock_offset_ms(self) -> float:
        """How far the peers' clocks are ahead of this node's."""
        return median([each.clock_offset_ms for each in self._heard.values()] or [0])

    def newer_format(self) -> int | None:
        """A block format past this node's, once an honest validator must be among its users."""
        validators = self._chain.roster.validators
        formats = [h.status.block_format for m, h in self._heard.items() if m in validators]
        newer = [each for each in formats if each > FORMAT_VERSION]
        return min(newer) if len(newer) > validators.tolerated else None

    def on_another_history(self) -> list[int]:
        """The peers whose last block is not this node's block of that height."""
        hash_at = self._chain.store.contracts.header_hash
        return [
            member
            for member, (status, _) in self._heard.items()
            if hash_at(status.height) not in (None, status.head)
        ]

    def may_be_ahead(self) -> list[int]:
        """The members that have not said, since this node started, that they are no further."""
        chain, said = self._chain, self._last_heights
        others = chain.roster.members.keys() - {chain.store.member}
        return sorted(m for m in others if m not in said or said[m] > chain.head.height)
