"""Taking final blocks and bodies from peers, none of whom is trusted."""

from collections.abc import Callable, Sequence

from langedu.errors import InvalidError
from langedu.ledger.blocks import decode_block
from langedu.ledger.entries import commitment_of, is_detached
from langedu.ledger.votes import Certificate
from langedu.runtime.chain import Chain, Executed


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
        self.is_light = chain.store.is_light
        self.is_closed = False

    @property
    def height(self) -> int:
        return self._chain.head.height

    @property
    def votes(self) -> bool:
        return self._store.member in self._chain.roster.validators and not self.is_light

    def accept_block(self, data: bytes) -> None:
        block = decode_block(data, self._chain.spec.magic_number)
        if block.header.height > self.height and not self.is_closed:
            self._finalise(self._chain.check_final(block), block.certificate)

    def owed(self, limit: int, after: int = 0) -> Sequence[int]:
        return self._store.entries.owed(limit, after)

    def owes(self) -> bool:
        return bool(self.owed(1))

    def accept_bodies(self, bodies: Sequence[tuple[int, bytes, Sequence[bytes]]]) -> int:
        store = self._store
        owed = store.entries.owed_among(position for position, _, _ in bodies)
        rows, paths = {}, {}
        for position, body, path in bodies:
            if position in owed:
                commitment = commitment_of(body)
                if owed[position] is None and store.paths.leads_to_block(
                    position, commitment, path
                ):
                    owed[position], paths[position] = commitment, path
                if is_detached(body) or commitment != owed[position]:
                    raise InvalidError(f"the body of entry {position} is forged")
                rows[position] = (position, commitment, body)
        if rows:
            with store.db.transaction():
                store.entries.remove(rows)
                store.paths.keep(paths.items())
                self._chain.finaliser.intake.take(store.entries.add(rows.values()))
            self._bodies_arrived()
        return len(rows)
