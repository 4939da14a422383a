"""The Merkle path of a final entry: worked out on a full node, and kept on a light one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from langedu.ledger import merkle
from langedu.ledger.batches import BatchHeader
from langedu.ledger.encoding import decode, encode
from langedu.store.blocks import Blocks
from langedu.store.database import Database
from langedu.store.entries import Entries


class Paths:
    def __init__(self, db: Database, blocks: Blocks, entries: Entries) -> None:
        self._db = db
        self._blocks = blocks
        self._entries = entries

    def of(self, position: int) -> list[bytes]:
        kept = self._db.value("SELECT path FROM paths WHERE position = ?", position)
        return decode(kept, list[bytes]) if kept else next(self.work_out([position]))[1]

    def work_out(self, positions: Iterable[int]) -> Iterator[tuple[int, list[bytes]]]:
        """Neighbours in one batch share the work of building its tree."""
        for batch, in_batch in groupby(positions, self._batch_of):
            if batch:
                wanted = list(in_batch)
                leaves = list(self._entries.commitments(batch.positions).values())
                indexes = [position - batch.first for position in wanted]
                yield from zip(wanted, merkle.inclusion_paths(leaves, indexes), strict=True)

    def leads_to_block(self, position: int, commitment: bytes, path: Sequence[bytes]) -> bool:
        batch = self._batch_of(position)
        return batch is not None and merkle.verify_inclusion(
            merkle.leaf_hash(commitment),
            position - batch.first,
            batch.count,
            path,
            batch.entries_root,
        )

    def keep(self, paths: Iterable[tuple[int, Sequence[bytes]]]) -> None:
        rows = [(position, encode(path)) for position, path in paths]
        self._db.execute_many("REPLACE INTO paths VALUES (?, ?)", rows)

    def _batch_of(self, position: int) -> BatchHeader | None:
        located = self._blocks.locate(position)
        return located[1] if located else None
