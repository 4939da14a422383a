"""Which entries a block erases. Every validator must come to the same list."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from langedu.ledger.batches import CheckedBatch
from langedu.ledger.entries import Kind, label_of, owner_of, recipient_of, unpack_label
from langedu.runtime.execution import Members
from langedu.store import backlog
from langedu.store.folders import Access
from langedu.store.store import Store


def erased_positions(
    store: Store,
    batches: Sequence[CheckedBatch],
    changes: Mapping[bytes, Access],
    named: Sequence[tuple[bytes, Sequence[int]]],
    members: Members,
) -> tuple[int, ...]:
    """All of an erased folder, envelopes for those who may not read, and the `named` records.

    An entry that arrives for a folder erased long ago is erased by the block that brings it.
    Gas and the block's size bound the rest, but not folders: those may take several blocks.
    """

    @cache
    def key_holders(folder: bytes) -> set[bytes | None]:
        access = changes.get(folder) or store.folders.access(folder)
        return members.keys_ever_of(owner_of(folder)) | {reader.key for reader in access.readers}

    @cache
    def is_erased(folder: bytes) -> bool:
        state = changes.get(folder) or store.folders.find(folder)
        return state is not None and state.erased

    def swept() -> Iterator[int]:
        names = sorted({*changes, *backlog.folders(store.db)})
        for folder in filter(None, map(store.folders.find, names)):
            if gone := is_erased(folder.name):
                yield from backlog.first_records(store.db, folder, outbox)
            holders = set() if gone else key_holders(folder.name)
            for envelope in store.entries.envelopes(folder):
                if envelope.recipient not in holders and envelope.position not in outbox:
                    yield envelope.position

    def among_named() -> Iterator[int]:
        for position, body in store.entries.bodies(p for p, _ in singled_out if p < 2**63).items():
            _, kind, name, _ = label_of(body)
            if kind != Kind.ENVELOPE and (position, name) in singled_out and position not in outbox:
                yield position

    def among_new() -> Iterator[int]:
        envelope = Kind.ENVELOPE
        for batch in batches:
            for position, _, body in batch.rows():
                _, kind, name, _ = unpack_label(body)
                if kind == envelope:
                    unwanted = recipient_of(body) not in key_holders(name)
                else:
                    unwanted = bool(singled_out) and (position, name) in singled_out
                if unwanted or is_erased(name):
                    yield position

    singled_out = {(position, folder) for folder, positions in named for position in positions}
    outbox = store.outbox.span
    return tuple(sorted({*islice(swept(), backlog.MAX_ERASED), *among_named(), *among_new()}))
