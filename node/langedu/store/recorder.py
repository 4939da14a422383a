"""Writing this node's own records, keys and public items into its outbox.

Every method here runs inside its caller's transaction.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from langedu.errors import InvalidError
from langedu.ledger.encoding import encode
from langedu.ledger.entries import Kind, author_of, label_of, new_folder
from langedu.ledger.sealing import new_key, publish, randomness, seal_envelope, seal_record
from langedu.records.catalogue import Item
from langedu.records.parsing import load_statement
from langedu.records.statements import Statement
from langedu.records.storing import parse_time, same_statement, stamp
from langedu.store.catalogue import item_in
from langedu.store.drafts import Draft, Profile, check_size
from langedu.store.folders import Folder
from langedu.store.index import Indexed
from langedu.store.keyring import Keyring
from langedu.store.store import Store


class Outcome(Enum):
    STORED = "stored"
    REPEATED = "repeated"
    ERASED = "erased"
    CONFLICTING = "conflicting"


@dataclass
class Lifted:
    """What has been taken out of the outbox, to be written again."""

    records: list[tuple[bytes, Statement, bytes]] = field(default_factory=list)
    """The folder's name, the statement and its plaintext."""
    items: list[Item] = field(default_factory=list)
    folders: set[bytes] = field(default_factory=set)


class Recorder:
    def __init__(self, store: Store, entry_bytes: int) -> None:
        self._store = store
        self._entry_bytes = entry_bytes

    def sort_out(self, drafts: Sequence[Draft]) -> list[Outcome]:
        """What storing each would come to. Nothing is written."""
        store = self._store
        ids = [draft.profile.id for draft in drafts]
        outcomes = dict.fromkeys(store.index.erased_among(ids), Outcome.ERASED)
        if known := store.index.locate(ids):
            for draft in drafts:
                if located := known.get(draft.profile.id):
                    kept = store.keyring.open(store.entries.body(located.position))
                    same = kept.startswith(draft.text[:-1] + b',"stored":') or same_statement(
                        load_statement(kept), load_statement(draft.text)
                    )
                    outcomes[draft.profile.id] = Outcome.REPEATED if same else Outcome.CONFLICTING
        new = Outcome.STORED
        return [outcomes.get(record_id, new) for record_id in ids]

    def record(self, drafts: Sequence[Draft], now_us: int) -> None:
        """Store new statements. Each gets its own stored time, later than any before."""
        first = max(now_us, self._store.index.last_sequence() + 1)
        self._add(
            (
                sequence,
                stamp(d.text, sequence, has_timestamp=d.profile.timestamp is not None),
                d.profile,
            )
            for sequence, d in enumerate(drafts, start=first)
        )

    def publish(self, items: Iterable[Item]) -> int:
        """Publish the items that are new or changed, and return how many those are."""
        store = self._store
        bodies = []
        for key, item in {item.key: item for item in items}.items():
            if store.catalogue.own_item(key) != item:
                check_size(len(plaintext := encode(item)), self._entry_bytes, key)
                bodies.append(publish(plaintext, store.member))
        store.catalogue.add(zip(store.outbox.append(bodies), bodies, strict=True))
        return len(bodies)

    def folder_for(self, agents: Sequence[str]) -> Folder:
        store = self._store
        folder = store.learners.folder_for(agents)
        if folder is None:
            folder = store.folders.ensure(new_folder(store.member))
            store.learners.describe(folder, agents)
        return folder

    def share_keys(self, folder: Folder, keyring: Keyring) -> None:
        """Seal each key that `keyring` holds to each reader who may not have it yet.

        Only the recorder's envelopes and this node's count as delivered: any member can send one.
        """
        store = self._store
        envelopes = store.entries.envelopes(folder)
        trusted = [e for e in envelopes if author_of(e.position) in (folder.owner, store.member)]
        delivered = {(envelope.generation, envelope.recipient) for envelope in trusted}
        generations = {e.generation for e in trusted if author_of(e.position) == folder.owner}
        store.outbox.append(
            [
                envelope
                for generation in sorted(generations)
                for recipient in self._recipients(folder)
                if (generation, recipient) not in delivered
                for key in keyring.keys(folder.name, generation)
                for envelope in _envelope_if_possible(key, folder, generation, recipient)
            ]
        )

    def lift(self, positions: Collection[int], lifted: Lifted) -> None:
        """Move entries from the outbox to `lifted`. An envelope's records must go with it."""
        store = self._store
        for body in store.entries.bodies(positions).values():
            _, kind, folder, _ = label_of(body)
            if kind == Kind.RECORD:
                plaintext = store.keyring.open(body)
                lifted.records.append((folder, load_statement(plaintext), plaintext))
            elif kind == Kind.PUBLIC:
                lifted.items.append(item_in(body))
            else:
                lifted.folders.add(folder)
        self.withdraw(positions)

    def withdraw(self, positions: Collection[int]) -> list[int]:
        """Drop entries from the outbox, with the batches signed so far. Return the records' ids."""
        store = self._store
        ids = store.index.remove(positions)
        store.catalogue.remove(positions)
        store.entries.remove(positions)
        store.blocks.drop_signed_batches()
        return ids

    def put_back(self, lifted: Lifted) -> None:
        """Write again, under present keys, whatever is not final or erased by now."""
        store = self._store
        wanted = []
        for name, statement, plaintext in lifted.records:
            profile = store.drafter.profile(statement, store.member)
            if store.folders.ensure(name).erased:
                store.bury([profile.id])
            elif not (store.index.locate([profile.id]) or store.index.erased_among([profile.id])):
                wanted.append((parse_time(str(statement.stored)), plaintext, profile))
        sequences = store.index.free_sequences(sequence for sequence, _, _ in wanted)
        self._add(
            (s, text, profile) for s, (_, text, profile) in zip(sequences, wanted, strict=True)
        )
        self.publish(lifted.items)
        for name in lifted.folders:
            if store.guards(folder := store.folders.ensure(name)):
                self.share_keys(folder, store.keyring)

    def _add(self, records: Iterable[tuple[int, bytes, Profile]]) -> None:
        """Seal, append and index each (sequence, plaintext, profile)."""
        store, records = self._store, list(records)
        tail, first_body, fresh = store.outbox.tail(), store.entries.next_body_id(), randomness()
        bodies: list[bytes] = []
        indexed = []
        targets = {p.id: p for *_, p in records} if any(p.voids for *_, p in records) else {}
        voided = store.index.voided_among(profile.id for *_, profile in records)
        for sequence, plaintext, profile in records:
            folder = self._folder_of_target(profile, targets) if profile.voids else None
            if profile.id in voided and not profile.voids:
                # Its voiding came first, and lies where this learner's readers cannot see it. A
                # folder about several, here the same twice, is erased with them and never shared.
                folder = self.folder_for(profile.learners * 2)
            folder = folder or self.folder_for(profile.learners)
            key = self._sealing_key(folder, bodies)
            body = seal_record(plaintext, folder.name, folder.generation, key, fresh)
            at = len(bodies)
            indexed.append(Indexed(sequence, tail + at, folder.id, first_body + at, body, profile))
            bodies.append(body)
        store.outbox.append(bodies)
        store.index.add(indexed)

    def _folder_of_target(self, voiding: Profile, companions: dict[int, Profile]) -> Folder | None:
        store, target = self._store, voiding.target or 0
        if target in companions:
            return self.folder_for(companions[target].learners)
        found = store.index.locate([target]).get(target)
        return store.folders.get(found.folder) if found else None

    def _sealing_key(self, folder: Folder, bodies: list[bytes]) -> bytes:
        """The folder's present key. A new one's envelopes go into `bodies`, before its records."""
        key = self._store.keyring.sealing_key(folder.name, folder.generation)
        if key is None:
            key = new_key()
            for recipient in self._recipients(folder):
                bodies += _envelope_if_possible(key, folder, folder.generation, recipient)
            self._store.keyring.remember(folder.name, folder.generation, key)
        return key

    def _recipients(self, folder: Folder) -> list[bytes]:
        store = self._store
        own = store.own_keys[:1] if folder.owner == store.member else []
        return list(dict.fromkeys(own + [reader.key for reader in store.folders.readers(folder)]))


def _envelope_if_possible(
    key: bytes, folder: Folder, generation: int, recipient: bytes
) -> list[bytes]:
    """A reader who registered an unusable key gets nothing, and holds up nobody else."""
    try:
        return [seal_envelope(key, folder.name, generation, recipient)]
    except InvalidError:
        return []
