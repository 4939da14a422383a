"""Keeps the index in step with the records that this node can open."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from langedu.ledger.sealing import UnopenableError
from langedu.records.facts import Facts, facts_of
from langedu.records.names import agent_key
from langedu.records.parsing import load_statement
from langedu.records.statements import Statement
from langedu.store.blinding import Blinder, Term
from langedu.store.database import Database, json_array
from langedu.store.entries import AMONG, Entries
from langedu.store.folders import Folder
from langedu.store.keyring import Keyring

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


class Indexed(NamedTuple):
    sequence: int
    position: int
    id: int
    folder: Folder
    statement: Statement
    facts: Facts


class Stamped(NamedTuple):
    """A statement that is ready to be sealed."""

    sequence: int
    id: int
    statement: Statement
    facts: Facts
    plaintext: bytes


R = TypeVar("R", Indexed, Stamped)


class Located(NamedTuple):
    position: int
    folder: int


class Index:
    def __init__(self, db: Database, blinder: Blinder, entries: Entries, keyring: Keyring) -> None:
        self._db = db
        self._blinder = blinder
        self._entries = entries
        self._keyring = keyring

    def last_sequence(self) -> int:
        return max(self._db.value("SELECT max(sequence) FROM records") or 0, 0)

    def with_free_sequences(self, records: Iterable[R]) -> list[R]:
        """Two records share a stored time only if a clock went back while a disk was lost."""
        taken: set[int] = set()
        numbered = []
        for record in records:
            sequence = record.sequence
            while sequence in taken or self._db.row(
                "SELECT 1 FROM records WHERE sequence = ?", sequence
            ):
                sequence += 1
            taken.add(sequence)
            numbered.append(record._replace(sequence=sequence))
        return numbered

    def locate(self, ids: Iterable[int]) -> dict[int, Located]:
        sql = f"SELECT id, position, folder FROM records WHERE id {AMONG}"
        return {row[0]: Located(*row[1:]) for row in self._db.rows(sql, json_array(ids))}

    def erased_among(self, ids: Iterable[int]) -> set[int]:
        return set(self._db.column(f"SELECT id FROM erased_ids WHERE id {AMONG}", json_array(ids)))

    def remember_erased(self, ids: Iterable[int]) -> None:
        """So that sending the same statements again does not bring them back."""
        self._db.execute_many("INSERT OR IGNORE INTO erased_ids VALUES (?)", [(i,) for i in ids])

    def row_of(self, record: Indexed) -> tuple[object, ...]:
        facts, term = record.facts, self._blinder.term
        return (
            record.sequence,
            record.position,
            record.id,
            record.folder.id,
            facts.timestamp_us,
            term(Term.VERB, facts.verb),
            term(Term.ACTIVITY, facts.activity) if facts.is_learning and facts.activity else None,
            facts.score,
            facts.success,
            facts.completion,
            facts.target and self._blinder.record_id(record.folder.owner, facts.target),
            facts.voids,
        )

    def add(self, records: Sequence[Indexed]) -> None:
        self._db.execute_many(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            list(map(self.row_of, records)),
        )
        own = [record for record in records if record.sequence > 0]
        self._mention(
            (term, record.sequence)
            for record in own
            for term in self._own_terms(record.statement, record.facts)
        )
        referring = {r.sequence: r.position for r in own if r.facts.target}
        self._mention(self.mentions(referring | self._referrers(record.id for record in own)))

    def remove(self, positions: Collection[int]) -> list[int]:
        """Take records out while their bodies can still be opened. Return their ids."""
        among = json_array(positions)
        rows = self._db.rows(
            f"SELECT sequence, position, id FROM records WHERE position {AMONG}", among
        )
        own = {sequence: position for sequence, position, _ in rows if sequence > 0}
        ids = [record_id for *_, record_id in rows]
        referrers = self._referrers(ids)
        self._db.execute_many(
            "DELETE FROM mentions WHERE term = ? AND sequence = ?",
            list(self.mentions(own | referrers)),
        )
        self._db.execute(f"DELETE FROM records WHERE position {AMONG}", (among,))
        self._db.execute(f"DELETE FROM unopenable WHERE position {AMONG}", (among,))
        self._mention(self.mentions({s: p for s, p in referrers.items() if s not in own}))
        return ids

    def mentions(self, positions_by_sequence: dict[int, int]) -> Iterator[tuple[int, int]]:
        """xAPI has a statement match the filters that the one it refers to matches."""
        for sequence, start in positions_by_sequence.items():
            position = start
            for _ in range(REFERENCE_DEPTH + 1):
                try:
                    statement = load_statement(self._keyring.open(self._entries.body(position)))
                except UnopenableError:
                    break
                facts = facts_of(statement)
                yield from ((term, sequence) for term in self._own_terms(statement, facts))
                position = self._db.value(
                    "SELECT target.position FROM records AS referrer "
                    "JOIN records AS target ON target.id = referrer.target "
                    "WHERE referrer.position = ?",
                    position,
                )
                if not position:
                    break

    def mark_unopenable(self, positions: Iterable[int]) -> None:
        self._db.execute_many("REPLACE INTO unopenable VALUES (?)", [(p,) for p in positions])

    def unopenable_count(self) -> int:
        sql = "SELECT count(*) FROM unopenable WHERE position NOT IN (SELECT position FROM records)"
        count: int = self._db.value(sql)
        return count

    def missing_from(self, folder: Folder) -> list[int]:
        """The folder's entries that are neither envelopes nor indexed."""
        return self._db.column(
            "SELECT position FROM entries AS e WHERE folder = ? "
            "AND NOT EXISTS (SELECT 1 FROM records WHERE position = e.position) "
            "AND NOT EXISTS (SELECT 1 FROM envelopes WHERE position = e.position)",
            folder.id,
        )

    def _own_terms(self, statement: Statement, facts: Facts) -> list[int]:
        term = self._blinder.term
        terms = [term(Term.VERB, facts.verb)]
        if facts.activity:
            terms.append(term(Term.ACTIVITY, facts.activity))
        if facts.registration:
            terms.append(term(Term.REGISTRATION, facts.registration))
        if statement.authority and (authority := agent_key(statement.authority)):
            terms.append(term(Term.RELATED_AGENT, authority))
        for agent in facts.agents:
            terms.append(term(Term.AGENT, agent))
        for agent in facts.related_agents:
            terms.append(term(Term.RELATED_AGENT, agent))
        for activity in facts.related_activities:
            terms.append(term(Term.RELATED_ACTIVITY, activity))
        return terms

    def _referrers(self, ids: Iterable[int]) -> dict[int, int]:
        return dict(self._db.rows(_REFERRERS, json_array(ids)))

    def _mention(self, rows: Iterable[tuple[int, int]]) -> None:
        self._db.execute_many("INSERT OR IGNORE INTO mentions VALUES (?, ?)", list(rows))
