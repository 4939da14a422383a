"""Keeps the index in step with the records that this node can open."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from langedu.ledger.sealing import UnopenableError
from langedu.records.parsing import load_statement
from langedu.store.database import Database, json_array
from langedu.store.drafts import Drafter, Profile
from langedu.store.entries import AMONG, Entries
from langedu.store.folders import Folder
from langedu.store.keyring import Keyring
from langedu.store.mentions import Mentions
from langedu.store.postings import Postings

REFERENCE_DEPTH = 16
"""How many statement references a query follows."""

_REFERRERS = f"""
    WITH RECURSIVE referrers (id, sequence, position, depth) AS (
        SELECT id, sequence, position, 1 FROM records WHERE target {AMONG}
        UNION
        SELECT r.id, r.sequence, r.position, depth + 1 FROM records AS r
        JOIN referrers ON r.target = referrers.id WHERE depth < {REFERENCE_DEPTH}
    )
    SELECT DISTINCT sequence, position FROM referrers WHERE sequence > 0
"""
_COLUMNS = 15
_TAG_BYTES = 8


class Indexed(Struct, gc=False):
    sequence: int
    position: int
    folder: int
    body_id: int
    body: bytes
    profile: Profile

    @property
    def row(self) -> tuple[object, ...]:
        p = self.profile
        timestamp = self.sequence if p.timestamp is None else p.timestamp
        return (
            *(self.sequence, self.position, p.id, self.folder, timestamp, p.verb, p.resource),
            *(p.score, p.success, p.completion, p.target, p.voids, p.titled),
            *(self.body_id, self.body[-_TAG_BYTES:]),
        )


class Located(NamedTuple):
    position: int
    folder: int


class Index:
    def __init__(
        self, db: Database, drafter: Drafter, entries: Entries, keyring: Keyring, member: int
    ) -> None:
        self._db = db
        self._drafter = drafter
        self._entries = entries
        self._keyring = keyring
        self._member = member
        self.mentions = Mentions(db)
        self._ids = Postings(db, "record_ids", "id", "sequence")

    def last_sequence(self) -> int:
        return max(self._db.value("SELECT max(sequence) FROM records") or 0, 0)

    def free_sequences(self, wanted: Iterable[int]) -> Iterator[int]:
        """Two records want one stored time only if a clock went back while a disk was lost."""
        taken: set[int] = set()
        for sequence in wanted:
            while sequence in taken or self._has_sequence(sequence):
                sequence += 1
            taken.add(sequence)
            yield sequence

    def locate(self, ids: Iterable[int]) -> dict[int, Located]:
        rows = self._db.rows(
            "SELECT id, position, folder FROM records WHERE sequence IN "
            f"(SELECT sequence FROM record_ids WHERE id {AMONG})",
            json_array(ids),
        )
        return {record_id: Located(position, folder) for record_id, position, folder in rows}

    def erased_among(self, ids: Iterable[int]) -> set[int]:
        return set(self._db.column(f"SELECT id FROM erased_ids WHERE id {AMONG}", json_array(ids)))

    def may_hold_voided(self) -> bool:
        return self._holds_references() or bool(self._db.row("SELECT 1 FROM voided_ids LIMIT 1"))

    def voided_among(self, ids: Iterable[int]) -> set[int]:
        if not self.may_hold_voided():
            return set()
        sql = f"SELECT target FROM records WHERE voids AND target {AMONG} "
        sql += f"UNION SELECT id FROM voided_ids WHERE id {AMONG}"
        return set(self._db.column(sql, among := json_array(ids), among))

    def remember_erased(self, ids: Iterable[int]) -> None:
        """So that sending the same statements again does not bring them back."""
        self._db.execute_many("INSERT OR IGNORE INTO erased_ids VALUES (?)", [(i,) for i in ids])

    def add(self, records: Sequence[Indexed]) -> None:
        """Add records whose ids are not in the index."""
        rows: list[object] = []
        ids: list[int] = []
        referring = {}
        for record in records:
            sequence, profile = record.sequence, record.profile
            rows += record.row
            ids += (profile.id, sequence)
            if sequence > 0 and profile.target is not None:
                referring[sequence] = record.position
        self._db.insert("records", _COLUMNS, rows)
        self._ids.add(ids)
        self.mentions.add((r.sequence, r.profile.terms) for r in records if r.sequence > 0)
        self.mentions.add(self.terms_of(referring | self._referrers(ids[::2])))

    def remove(self, positions: Collection[int]) -> list[int]:
        """Take records out while their bodies can still be opened. Return their ids."""
        among = json_array(positions)
        rows = self._db.rows(
            f"SELECT sequence, position, id FROM records WHERE position {AMONG}", among
        )
        own = {sequence: position for sequence, position, _ in rows if sequence > 0}
        ids = [record_id for *_, record_id in rows]
        referrers = self._referrers(ids)
        self.mentions.remove(self.terms_of(own | referrers))
        self._ids.remove([(record_id, sequence) for sequence, _, record_id in rows])
        self._db.execute(f"DELETE FROM records WHERE position {AMONG}", (among,))
        self._db.execute(f"DELETE FROM unopenable WHERE position {AMONG}", (among,))
        self.mentions.add(self.terms_of({s: p for s, p in referrers.items() if s not in own}))
        return ids

    def terms_of(self, positions_by_sequence: dict[int, int]) -> Iterator[tuple[int, set[int]]]:
        """xAPI has a statement match the filters that the one it refers to matches."""
        for sequence, position in positions_by_sequence.items():
            terms: set[int] = set()
            for _ in range(REFERENCE_DEPTH + 1):
                try:
                    statement = load_statement(self._keyring.open(self._entries.body(position)))
                except UnopenableError:
                    break
                profile = self._drafter.profile(statement, self._member)
                terms.update(profile.terms)
                if profile.target is None or not (found := self.locate([profile.target])):
                    break
                position = found[profile.target].position
            yield sequence, terms

    def mark_unopenable(self, positions: Iterable[int]) -> None:
        self._db.execute_many("REPLACE INTO unopenable VALUES (?)", [(p,) for p in positions])

    def unopenable_count(self) -> int:
        sql = "SELECT count(*) FROM unopenable WHERE position NOT IN (SELECT position FROM records)"
        count: int = self._db.value(sql)
        return count

    def missing_from(self, folder: Folder) -> list[int]:
        """The folder's entries that are neither envelopes nor indexed."""
        return self._db.column(
            "SELECT position FROM filed AS f WHERE folder = ? "
            "AND NOT EXISTS (SELECT 1 FROM records WHERE position = f.position) "
            "AND NOT EXISTS (SELECT 1 FROM envelopes WHERE position = f.position) ORDER BY 1",
            folder.id,
        )

    def _has_sequence(self, sequence: int) -> bool:
        return bool(self._db.row("SELECT 1 FROM records WHERE sequence = ?", sequence))

    def _holds_references(self) -> bool:
        return bool(self._db.row("SELECT 1 FROM records WHERE target IS NOT NULL LIMIT 1"))

    def _referrers(self, ids: Iterable[int]) -> dict[int, int]:
        if not self._holds_references():
            return {}
        return dict(self._db.rows(_REFERRERS, json_array(ids)))
