"""Opening and indexing what arrives from the chain, where this node has the key."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from msgspec.structs import astuple, replace

from langedu.errors import InvalidError
from langedu.ledger.entries import Kind, author_of, recipient_of
from langedu.records.parsing import parse_statement
from langedu.records.statements import Statement, Version
from langedu.records.storing import parse_time
from langedu.store.entries import Arrival
from langedu.store.folders import Folder
from langedu.store.index import Indexed
from langedu.store.recorder import Recorder
from langedu.store.store import Store

_CHUNK = 2_000

log = logging.getLogger(__name__)


class Intake:
    """Every method runs inside its caller's transaction."""

    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._store = store
        self._recorder = recorder

    def take(self, arrivals: Sequence[Arrival], opened_up: Iterable[Folder] = ()) -> bool:
        """Index new bodies and all of the `opened_up` folders. Return whether there was any."""
        store = self._store
        public = [(each.position, each.body) for each in arrivals if each.kind == Kind.PUBLIC]
        store.catalogue.add(public)
        unlocked = {folder.id: folder for folder in opened_up}
        records: dict[Folder, dict[int, bytes]] = {}
        for position, kind, folder, body in map(astuple, arrivals):
            if kind == Kind.RECORD:
                records.setdefault(folder, {})[position] = body
            elif kind == Kind.ENVELOPE and recipient_of(body) in store.own_keys:
                unlocked[folder.id] = folder
        for folder, bodies in records.items():
            if folder.id not in unlocked:
                self._index(folder, bodies)
        for folder in unlocked.values():
            missing = iter(store.index.missing_from(folder))
            while chunk := list(islice(missing, _CHUNK)):
                self._index(folder, store.entries.bodies(chunk))
            if store.guards(folder):
                self._recorder.share_keys(folder, store.keyring)
        return bool(public or records or unlocked)

    def _index(self, folder: Folder, bodies: Mapping[int, bytes]) -> None:
        store = self._store
        if not store.keyring.holds_any(folder):
            return
        opened: dict[int, Indexed] = {}
        unopenable = []
        for position, body in bodies.items():
            try:
                record = open_indexed(store, position, folder, body)
            except InvalidError:
                unopenable.append(position)
            else:
                opened.setdefault(record.profile.id, record)
        if unopenable:
            store.index.mark_unopenable(unopenable)
            log.warning(
                "%d records of member %d cannot be opened, the first at position %d",
                len(unopenable),
                folder.owner,
                unopenable[0],
            )
        self._settle_repeats(opened)
        if not store.learners.is_described(folder):
            about = (each.profile.learners for each in opened.values() if not each.profile.voids)
            if agents := next(about, None):
                store.learners.describe(folder, agents)
        records = list(opened.values())
        sequences = store.index.free_sequences([record.sequence for record in records])
        store.index.add([replace(r, sequence=s) for r, s in zip(records, sequences, strict=True)])

    def _settle_repeats(self, opened: dict[int, Indexed]) -> None:
        """A final record stands. A copy of it that waits in the outbox goes."""
        outbox = self._store.outbox.span
        waiting = []
        for record_id, located in self._store.index.locate(opened).items():
            if located.position in outbox:
                waiting.append(located.position)
            else:
                del opened[record_id]
        if waiting:
            self._recorder.withdraw(waiting)


def open_indexed(store: Store, position: int, folder: Folder, body: bytes) -> Indexed:
    statement = stored_statement(store.keyring.open(body))
    own = author_of(position) == store.member
    sequence = max(parse_time(str(statement.stored)), 1) if own else -position
    profile = store.drafter.profile(statement, folder.owner)
    return Indexed(sequence, position, folder.id, store.entries.body_id(position), body, profile)


def stored_statement(plaintext: bytes) -> Statement:
    """Another member's node may have sealed anything, so validate it as if a tool had sent it."""
    statement = parse_statement(plaintext, Version.V2)
    if not (statement.id and statement.timestamp and statement.stored):
        raise InvalidError("the record is not a stored xAPI statement")
    return statement
