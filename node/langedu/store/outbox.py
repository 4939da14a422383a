"""This node's entries that are not final yet: those past the end of its last final batch."""

from collections.abc import Sequence

from langedu.ledger.batches import Batch, CheckedBatch, check_entries, sign_batch
from langedu.ledger.entries import commitment_of, positions_of
from langedu.ledger.signing import Signer
from langedu.store.blocks import Blocks
from langedu.store.database import Database
from langedu.store.entries import Entries

_TAIL = "outbox tail"


class Outbox:
    def __init__(self, db: Database, blocks: Blocks, entries: Entries, member: int) -> None:
        self._db = db
        self._blocks = blocks
        self._entries = entries
        self._member = member

    @property
    def span(self) -> range:
        return range(self._blocks.tip(self._member).end, positions_of(self._member).stop)

    def tail(self) -> int:
        own = positions_of(self._member)
        last = self._entries.last_position(own)
        return max(own.start if last is None else last + 1, self._db.setting(_TAIL) or 0)

    def skip_to(self, position: int) -> None:
        """Append nothing before this position."""
        self._db.set_setting(_TAIL, position)

    def append(self, bodies: Sequence[bytes]) -> range:
        positions = range(tail := self.tail(), tail + len(bodies))
        self._entries.add(zip(positions, map(commitment_of, bodies), bodies, strict=True))
        return positions

    def pending(self) -> int:
        """How many acknowledged records and public items wait."""
        span = self.span
        count = "SELECT count(*) FROM {} WHERE position >= ?1 AND position < ?2"
        sql = f"SELECT ({count.format('records')}) + ({count.format('catalogue')})"
        pending: int = self._db.value(sql, span.start, span.stop)
        return pending

    def signed_batches(self) -> list[CheckedBatch]:
        return [
            check_entries(Batch(header, self._entries.as_sent(header.positions)))
            for header in self._blocks.signed_batches()
        ]

    def sign_next_batch(self, signer: Signer, most_bytes: int) -> CheckedBatch | None:
        """Put the next run of consecutive entries in a batch."""
        signed = self._blocks.signed_batches()
        tip = signed[-1].tip if signed else self._blocks.tip(self._member)
        rows = self._db.execute(
            "SELECT position, commitment, bytes FROM entries JOIN bodies ON bodies.id = body "
            "WHERE position >= ? AND position < ? ORDER BY position",
            (tip.end, positions_of(self._member).stop),
        )
        first, size, commitments, bodies = 0, 0, [], list[bytes]()
        for position, commitment, body in rows:
            first = first or position
            if position != first + len(bodies) or size + len(body) > most_bytes:
                rows.close()
                break
            commitments.append(commitment)
            bodies.append(body)
            size += len(body)
        if not bodies:
            return None
        header = sign_batch(signer, tip, first, commitments, size)
        with self._db.transaction():
            self._blocks.add_signed_batch(header)
        return CheckedBatch(header, bodies, commitments)
