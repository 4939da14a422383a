"""What a final block does to the database. It all happens in the caller's one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langedu.ledger.batches import CheckedBatch
from langedu.ledger.blocks import Outline
from langedu.ledger.entries import author_of
from langedu.ledger.votes import Certificate
from langedu.store import backlog
from langedu.store.database import json_array
from langedu.store.entries import AMONG, Arrival
from langedu.store.folders import Access, Folder
from langedu.store.intake import Intake
from langedu.store.recorder import Lifted, Recorder
from langedu.store.store import Store

_REFILE = "refile"
_HEADROOM = 2**24
"""How far a displaced outbox moves, so that the chain's next batches do not displace it again."""


@dataclass
class Consequences:
    gained: bool = False
    """This node can read something new."""
    lost: bool = False
    """It can no longer read something that a model may have seen."""
    deleted: bool = False
    """Something was deleted, and is still in the write-ahead log."""


class Finaliser:
    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._store = store
        self._recorder = recorder
        self.intake = Intake(store, recorder)

    def apply(
        self,
        outline: Outline,
        certificate: Certificate,
        batches: Sequence[CheckedBatch],
        access: Mapping[bytes, Access],
    ) -> Consequences:
        store, lifted, result = self._store, Lifted(), Consequences()
        height = outline.header.height
        self._doom_what_is_left(access, result)
        changes = [store.folders.set_access(name, each, height) for name, each in access.items()]
        arrivals = self._add_entries(batches, lifted)
        store.blocks.add(outline, certificate)
        for before, after in changes:
            store.nicknames.follow(before, access[before.name])
            self._clear_outbox_of(before, after, lifted, result)
            if before.readable and not after.readable:
                self._forget(before, result)
        self._erase(outline.erased, result)
        backlog.follow(store.db, (after for _, after in changes), len(outline.erased))
        erased = set(outline.erased)
        result.gained = self.intake.take(
            [arrival for arrival in arrivals if arrival.position not in erased],
            opened_up=[after for _, after in changes if after.readable],
        )
        self._recorder.put_back(lifted)
        return result

    def refile_later(self) -> None:
        """Have the whole outbox written again once this node has caught up."""
        self._store.blocks.drop_signed_batches()
        self._store.db.set_setting(_REFILE, True)

    def refile_if_due(self) -> None:
        """A node that wrote before it knew its own past may have made needless folders and keys."""
        store = self._store
        if store.db.setting(_REFILE):
            with store.db.transaction():
                lifted = Lifted()
                self._recorder.lift(store.entries.commitments(store.outbox.span), lifted)
                self._recorder.put_back(lifted)
                store.db.set_setting(_REFILE, False)

    def _doom_what_is_left(self, access: Mapping[bytes, Access], result: Consequences) -> None:
        """Mark own folders about an erased learner that the chain does not know as theirs."""
        store = self._store
        for name, change in access.items():
            folder = store.folders.find(name) if change.erased else None
            if folder and (
                folder.owner == store.member or (change.with_learner and store.guards(folder))
            ):
                store.learners.doom(left := store.learners.left_behind_by(folder))
                # Were these written again, as an outbox may be, they would get a new folder.
                if waiting := [position for each in left for position in self._waiting_in(each)]:
                    store.bury(self._recorder.withdraw(waiting))
                    result.lost = result.deleted = True

    def _waiting_in(self, folder: Folder) -> list[int]:
        span = self._store.outbox.span
        return [position for position in self._store.entries.in_folder(folder) if position in span]

    def _add_entries(self, batches: Sequence[CheckedBatch], lifted: Lifted) -> list[Arrival]:
        store = self._store
        own = [batch for batch in batches if batch.header.member == store.member]
        rows = [
            row for each in batches if each.header.member != store.member for row in each.rows()
        ]
        if not set(store.blocks.signed_batches()).issuperset(batch.header for batch in own):
            rows += self._make_way_for(own, lifted)
        return store.entries.add(rows)

    def _make_way_for(
        self, batches: Sequence[CheckedBatch], lifted: Lifted
    ) -> list[tuple[int, bytes, bytes]]:
        """Return what the outbox lacks of own batches that this node no longer knew.

        It signed them before it lost its disk, or before it sealed their records anew.
        """
        store = self._store
        self.refile_later()
        span, end = store.outbox.span, batches[-1].header.positions.stop
        final = {position: commitment for b in batches for position, commitment, _ in b.rows()}
        in_the_way = store.entries.commitments(range(span.start, end))
        kept = {position for position, _ in in_the_way.items() & final.items()}
        if len(kept) < len(in_the_way):
            self._recorder.lift(store.entries.commitments(span).keys() - kept, lifted)
            store.outbox.skip_to(end + _HEADROOM)
        return [row for batch in batches for row in batch.rows() if row[0] not in kept]

    def _clear_outbox_of(
        self, before: Folder, after: Folder, lifted: Lifted, result: Consequences
    ) -> None:
        """Nothing may leave under a key that a former reader holds, nor for an erased folder."""
        store = self._store
        if not after.erased and after.generation == before.generation:
            return
        if waiting := self._waiting_in(after):
            result.deleted = True
            if after.erased:
                store.bury(self._recorder.withdraw(waiting))
            else:
                self._recorder.lift(waiting, lifted)

    def _forget(self, folder: Folder, result: Consequences) -> None:
        """It stops being readable at once, however many blocks its bodies take to go."""
        store = self._store
        if folder.owner == store.member:
            self._unindex_own(store.entries.in_folder(folder))
            store.belongings.forget_folder(folder)
        else:
            store.index.remove(store.entries.in_folder(folder))
        store.learners.forget(folder)
        result.lost = result.deleted = True

    def _erase(self, positions: Sequence[int], result: Consequences) -> None:
        if not positions:
            return
        store = self._store
        own = self._unindex_own([each for each in positions if author_of(each) == store.member])
        shared, public = store.index.remove(positions), store.catalogue.remove(positions)
        store.entries.detach(positions)
        result.lost |= bool(own or shared or public)
        result.deleted = True

    def _unindex_own(self, positions: Sequence[int]) -> list[int]:
        store = self._store
        # A voiding statement that came before its target lies in its own actor's folder.
        store.db.execute(
            "INSERT OR IGNORE INTO voided_ids "
            f"SELECT target FROM records WHERE voids AND position {AMONG}",
            (json_array(positions),),
        )
        store.bury(ids := store.index.remove(positions))
        return ids
