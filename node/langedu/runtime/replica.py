"""Serving final blocks and bodies to peers, and taking them from peers."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from langedu.errors import InvalidError
from langedu.ledger.blocks import decode_block, encode_block
from langedu.ledger.entries import commitment_of, is_detached
from langedu.ledger.votes import Certificate
from langedu.network.messages import Blocks, Bodies
from langedu.runtime.chain import Chain, Executed

ANSWER_BYTES = 4 * 2**20
ANSWER_BLOCKS = 64
_BODIES_AT_A_TIME = 16

T = TypeVar("T")


class Replica:
    def __init__(
        self,
        chain: Chain,
        finalise: Callable[[Executed, Certificate], None],
        bodies_arrived: Callable[[], None],
    ) -> None:
        self._chain = chain
        self._store = chain.store
        self._finalise = finalise
        self._bodies_arrived = bodies_arrived

    @property
    def height(self) -> int:
        return self._chain.head.height

    @property
    def votes(self) -> bool:
        return self._store.member in self._chain.roster.validators

    def serve_blocks(self, first: int) -> Blocks:
        heights = range(max(first, 1), self.height + 1)[:ANSWER_BLOCKS]
        magic = self._chain.spec.magic_number
        return Blocks(_fill((encode_block(self._chain.block(h), magic) for h in heights), len))

    def serve_bodies(self, positions: Sequence[int]) -> Bodies:
        outbox = self._store.outbox.span
        final = [position for position in positions if position not in outbox]
        starts = range(0, len(final), _BODIES_AT_A_TIME)
        chunks = (self._store.entries.bodies(final[i : i + _BODIES_AT_A_TIME]) for i in starts)
        return Bodies(
            _fill((row for chunk in chunks for row in chunk.items()), lambda r: len(r[1]))
        )

    def accept_block(self, data: bytes) -> None:
        block = decode_block(data, self._chain.spec.magic_number)
        if block.header.height > self.height:
            self._finalise(self._chain.check_final(block), block.certificate)

    def owed(self, limit: int, after: int = 0) -> Sequence[int]:
        return self._store.entries.owed(limit, after)

    def owes(self) -> bool:
        return bool(self.owed(1))

    def accept_bodies(self, bodies: Sequence[tuple[int, bytes]]) -> int:
        entries = self._store.entries
        rows = {}
        for position, body in bodies:
            if commitment := entries.owed_commitment(position):
                if is_detached(body) or commitment_of(body) != commitment:
                    raise InvalidError(f"the body of entry {position} is forged")
                rows[position] = (position, commitment, body)
        if rows:
            with self._store.db.transaction():
                entries.remove(rows)
                self._chain.finaliser.intake.take(entries.add(rows.values()))
            self._bodies_arrived()
        return len(rows)


def _fill(items: Iterable[T], size: Callable[[T], int]) -> list[T]:
    """The first items, until they make an answer's worth of bytes."""
    taken, room = [], ANSWER_BYTES
    for item in items:
        taken.append(item)
        room -= size(item)
        if room <= 0:
            break
    return taken
