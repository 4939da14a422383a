"""Other members' batches in a block that this validator has locked on.

A lock outlives a restart, and a block cannot become final unless someone still has its batches.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from langedu.errors import InvalidError
from langedu.ledger.batches import Batch
from langedu.ledger.encoding import decode, encode
from langedu.store.files import write_durably


class HeldBatches:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder

    def hold(self, block_hash: bytes, batches: Sequence[Batch]) -> None:
        path = self._folder / block_hash.hex()
        if batches and not path.exists():
            write_durably(path, encode(batches))

    def __iter__(self) -> Iterator[Batch]:
        for path in self._folder.iterdir():
            with suppress(InvalidError):
                yield from decode(path.read_bytes(), list[Batch])

    def release(self) -> None:
        for path in self._folder.iterdir():
            path.unlink()
