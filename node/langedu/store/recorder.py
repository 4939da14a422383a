"""Writing this node's own records, keys and public items into its outbox.

Every method here runs inside its caller's transaction.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from uuid import UUID

from msgspec import UNSET

from langedu.errors import InvalidError, TooLargeError
from langedu.ledger.encoding import encode
from langedu.ledger.entries import Kind, author_of, label_of, new_folder
from langedu.ledger.sealing import new_key, publish, seal_envelope, seal_record
from langedu.records.catalogue import Item
from langedu.records.facts import Facts, facts_of
from langedu.records.parsing import load_statement
from langedu.records.statements import Agent, Statement, Version
from langedu.records.storing import format_time, parse_time, same_statement, stamp
from langedu.store.catalogue import item_in
from langedu.store.folders import Folder
from langedu.store.index import Indexed, Stamped
from langedu.store.keyring import Keyring
from langedu.store.store import Store

_SEALING_BYTES = 256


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
        self._plaintext_bytes = entry_bytes - _SEALING_BYTES

    def sort_out(self, statements: Sequence[Statement]) -> list[Outcome]:
        """What storing each statement would come to. Nothing is written."""
        store = self._store
        ids = [
            None if each.id is UNSET else store.blinder.record_id(store.member, UUID(each.id).bytes)
            for each in statements
        ]
        given = [each for each in ids if each is not None]
        known, erased = store.index.locate(given), store.index.erased_among(given)
        outcomes = []
        for record_id, statement in zip(ids, statements, strict=True):
            if record_id in known:
                kept = store.keyring.open(store.entries.body(known[record_id].position))
                same = same_statement(load_statement(kept), statement)
                outcomes.append(Outcome.REPEATED if same else Outcome.CONFLICTING)
            else:
                outcomes.append(Outcome.ERASED if record_id in erased else Outcome.STORED)
        return outcomes

    def stamp(
        self, statements: Sequence[Statement], authority: Agent, version: Version, now_us: int
    ) -> list[Stamped]:
        """Give each statement its own stored time, later than any before. Nothing is written."""
        first = max(now_us, self._store.index.last_sequence() + 1)
        stamped = []
        for sequence, statement in enumerate(statements, start=first):
            plaintext = stamp(statement, format_time(sequence), authority, version)
            self.check_size(len(plaintext), statement.id)
            stamped.append(self._stamped(sequence, statement, plaintext))
        return stamped

    def add(self, records: Sequence[Stamped]) -> None:
        store = self._store
        tail = store.outbox.tail()
        bodies: list[bytes] = []
        indexed: dict[int, Indexed] = {}
        keys: dict[int, bytes] = {}
        for sequence, record_id, statement, facts, plaintext in records:
            folder = (facts.voids and self._folder_of_target(facts, indexed)) or self.folder_for(
                facts.learners
            )
            key = keys.get(folder.id)
            if key is None:
                key = keys[folder.id] = self._sealing_key(folder, bodies)
            position = tail + len(bodies)
            indexed[record_id] = Indexed(sequence, position, record_id, folder, statement, facts)
            bodies.append(seal_record(plaintext, folder.name, folder.generation, key))
        store.outbox.append(bodies)
        store.index.add(list(indexed.values()))

    def publish(self, items: Iterable[Item]) -> int:
        """Publish the items that are new or changed, and return how many those are."""
        store = self._store
        bodies = []
        for key, item in {item.key: item for item in items}.items():
            if store.catalogue.own_item(key) != item:
                self.check_size(len(plaintext := encode(item)), key)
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
        wanted: list[Stamped] = []
        for name, statement, plaintext in lifted.records:
            record = self._stamped(parse_time(str(statement.stored)), statement, plaintext)
            if store.folders.ensure(name).erased:
                store.bury([record.id])
            elif not (store.index.locate([record.id]) or store.index.erased_among([record.id])):
                wanted.append(record)
        self.add(store.index.with_free_sequences(wanted))
        self.publish(lifted.items)
        for name in lifted.folders:
            if store.guards(folder := store.folders.ensure(name)):
                self.share_keys(folder, store.keyring)

    def _stamped(self, sequence: int, statement: Statement, plaintext: bytes) -> Stamped:
        facts = facts_of(statement)
        record_id = self._store.blinder.record_id(self._store.member, facts.id)
        return Stamped(sequence, record_id, statement, facts, plaintext)

    def check_size(self, size: int, name: object) -> None:
        if size > self._plaintext_bytes:
            raise TooLargeError(
                f"{name} has {size:,} bytes; the limit is {self._plaintext_bytes:,}"
            )

    def _folder_of_target(self, facts: Facts, earlier: dict[int, Indexed]) -> Folder | None:
        store = self._store
        target = store.blinder.record_id(store.member, facts.target or b"")
        if target in earlier:
            return earlier[target].folder
        located = store.index.locate([target]).get(target)
        return store.folders.get(located.folder) if located else None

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
