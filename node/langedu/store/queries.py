"""Finding records in the index, and opening them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec import Struct

from langedu.errors import LangEduError
from langedu.ledger.entries import author_of
from langedu.ledger.sealing import UnopenableError
from langedu.store.blinding import Blinder, Term
from langedu.store.database import Database, json_array
from langedu.store.entries import AMONG
from langedu.store.folders import Folder
from langedu.store.index import Index
from langedu.store.keyring import Keyring

END_OF_TIME = 2**62


class DamagedError(LangEduError):
    """What is stored is not what was written."""


@dataclass(frozen=True)
class Filter:
    """xAPI's filters. `after` and `through` bound the sequence, which is the stored time."""

    agent: str | None = None
    activity: str | None = None
    verb: str | None = None
    registration: str | None = None
    related_agents: bool = False
    related_activities: bool = False
    after: int = 0
    through: int = END_OF_TIME
    ascending: bool = False


class Found(Struct, frozen=True, gc=False):
    sequence: int
    position: int
    folder: int
    statement: bytes

    @property
    def member(self) -> int:
        return author_of(self.position)


class Queries:
    def __init__(
        self, db: Database, blinder: Blinder, keyring: Keyring, index: Index, member: int
    ) -> None:
        self._db = db
        self._blinder = blinder
        self._keyring = keyring
        self._member = member
        self._index = index

    def by_id(
        self, statement_id: bytes, *, member: int | None = None, voided: bool | None = None
    ) -> Found | None:
        """One member's record, by default this node's, and whether or not it is voided."""
        record_id = self._blinder.record_id(member or self._member, statement_id)
        sequence = self._db.value("SELECT sequence FROM record_ids WHERE id = ?", record_id)
        stands = self._db.value("SELECT 1 FROM standing_records WHERE sequence = ?", sequence)
        if sequence is None or voided == bool(stands):
            return None
        return next(self.open([sequence]))

    def search(self, wanted: Filter, limit: int) -> list[int]:
        """The sequences of this node's own standing records that pass the filter."""
        after, through, ascending = max(wanted.after, 0), wanted.through, wanted.ascending
        conditions = self._conditions(wanted)
        if not conditions:
            return self._db.column(
                "SELECT sequence FROM standing_records WHERE sequence > ? AND sequence <= ? "
                f"ORDER BY sequence {'ASC' if ascending else 'DESC'} LIMIT ?",
                *(after, through, limit),
            )
        found: list[int] = []
        while len(found) < limit:
            page = self._index.mentions.search(
                conditions, after, through, ascending=ascending, limit=limit
            )
            found += self._standing(page)
            if len(page) < limit:
                break
            after, through = (page[-1], through) if ascending else (after, page[-1] - 1)
        return found[:limit]

    def in_folders(self, folders: Iterable[Folder]) -> list[int]:
        """The sequences of the folders' standing records, oldest first."""
        source, parameters = _standing_in(folders)
        sql = f"SELECT sequence {source} ORDER BY timestamp, abs(sequence)"
        return self._db.column(sql, *parameters)

    def by_time(
        self,
        folders: Iterable[Folder] | None,
        resource: int | None,
        after_us: int | None,
        through_us: int | None,
    ) -> list[tuple[int, int]]:
        """Sequences and positions in the order of recording. A time leaves undated records out."""
        source, parameters = _standing_in(folders)
        return self._db.rows(
            f"SELECT sequence, position {source} AND (:resource IS NULL OR resource = :resource) "
            "AND (:after IS NULL OR timestamp > :after AND timestamp) "
            "AND (:through IS NULL OR timestamp <= :through AND timestamp) ORDER BY abs(sequence)",
            *parameters,
            resource,
            after_us,
            through_us,
        )

    def learning(self, folders: Iterable[Folder] | None) -> Iterator[tuple[int | float, ...]]:
        """One row of numbers for each record of learning. What is unknown is below its range."""
        source, parameters = _standing_in(folders)
        return self._db.execute(
            "SELECT sequence, r.folder, resource, verb, timestamp, coalesce(score, -2), "
            f"coalesce(success, -1), coalesce(completion, -1) {source} AND resource IS NOT NULL",
            parameters,
        )

    def own_before(self, time_us: int) -> list[tuple[int, int]]:
        """The folder and position of each older record. An undated one ages from its storing."""
        sql = "SELECT folder, position FROM records WHERE sequence > 0"
        return self._db.rows(f"{sql} AND iif(timestamp, timestamp, sequence) < ?", time_us)

    def latest_titled(self) -> list[tuple[int, int]]:
        """Each resource's term, with the sequence of the latest record that gives its title."""
        sql = "SELECT resource, max(sequence) FROM standing_records WHERE resource IS NOT NULL"
        return self._db.rows(f"{sql} AND titled GROUP BY resource")

    def open(self, sequences: Iterable[int]) -> Iterator[Found]:
        """Open each record that still exists. One that was tampered with is never returned."""
        rows = self._db.rows(
            "SELECT sequence, position, records.folder, tag, bytes FROM json_each(?) "
            "CROSS JOIN records ON sequence = value CROSS JOIN bodies ON bodies.id = body",
            json_array(sequences),
        )
        reopen = self._keyring.reopen
        for sequence, position, folder, tag, body in rows:
            try:
                if not body.endswith(tag):
                    raise UnopenableError("it is not the body that was indexed")
                yield Found(sequence, position, folder, reopen(body))
            except UnopenableError as error:
                raise DamagedError(
                    f"entry {position} is damaged: {error}. Run `langedu-node verify`"
                ) from error

    def _standing(self, sequences: list[int]) -> list[int]:
        if not self._index.may_hold_voided():
            return sequences
        sql = "SELECT sequence FROM json_each(?) CROSS JOIN standing_records ON sequence = value"
        return self._db.column(sql, json_array(sequences))

    def _conditions(self, wanted: Filter) -> list[tuple[int, int]]:
        """For each filter, the two terms of which a record needs either; the rarest kind first."""
        filters = (
            (wanted.registration, Term.REGISTRATION, None),
            (wanted.agent, Term.AGENT, wanted.related_agents and Term.RELATED_AGENT),
            (wanted.activity, Term.ACTIVITY, wanted.related_activities and Term.RELATED_ACTIVITY),
            (wanted.verb, Term.VERB, None),
        )
        return [
            (self._blinder.term(kind, text), self._blinder.term(related or kind, text))
            for text, kind, related in filters
            if text is not None
        ]


def _standing_in(folders: Iterable[Folder] | None) -> tuple[str, list[str]]:
    """The FROM and WHERE of a query over the folders' records, or over all."""
    if folders is None:
        return "FROM standing_records AS r WHERE true", []
    filed = f"SELECT position FROM filed WHERE folder {AMONG}"
    return f"FROM standing_records AS r WHERE position IN ({filed})", [
        json_array(folder.id for folder in folders)
    ]
