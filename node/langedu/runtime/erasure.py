"""Which entries a block erases. Every validator must come to the same list."""

from collections.abc import Iterator, Mapping, Sequence

from langedu.ledger.batches import CheckedBatch
from langedu.ledger.entries import Kind, label_of, owner_of, recipient_of
from langedu.runtime.execution import Members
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
    """

    def may_hold_key(folder: bytes, recipient: bytes) -> bool:
        if recipient in members.keys_ever_of(owner_of(folder)):
            return True
        access = changes.get(folder) or store.folders.access(folder)
        return any(reader.key == recipient for reader in access.readers)

    def is_erased(folder: bytes) -> bool:
        state = changes.get(folder) or store.folders.find(folder)
        return state is not None and state.erased

    def among_stored() -> Iterator[int]:
        for name, access in changes.items():
            if folder := store.folders.find(name):
                if access.erased:
                    yield from store.entries.in_folder(folder)
                for envelope in store.entries.envelopes(folder):
                    if not may_hold_key(name, envelope.recipient):
                        yield envelope.position
        for position, body in store.entries.bodies(p for p, _ in singled_out if p < 2**63).items():
            _, kind, name, _ = label_of(body)
            if kind != Kind.ENVELOPE and (position, name) in singled_out:
                yield position

    def among_new() -> Iterator[int]:
        for batch in batches:
            for position, _, body in batch.rows():
                _, kind, name, _ = label_of(body)
                if kind == Kind.ENVELOPE:
                    unwanted = not may_hold_key(name, recipient_of(body))
                else:
                    unwanted = bool(singled_out) and (position, name) in singled_out
                if unwanted or is_erased(name):
                    yield position

    singled_out = {(position, folder) for folder, positions in named for position in positions}
    outbox = store.outbox.span
    final = (position for position in among_stored() if position not in outbox)
    return tuple(sorted({*final, *among_new()}))
