"""The history that a plugin reads: the node's database, opened read-only in the plugin's worker."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langedu.ledger.blocks import Header
from langedu.ledger.encoding import decode
from langedu.records.catalogue import Link, Resource
from langedu.records.facts import facts_of, title_of
from langedu.records.parsing import load_statement
from langedu.records.statements import Statement
from langedu.runtime.reading import HistorySettings
from langedu.sdk.history import Catalogue, Interactions, Record
from langedu.store.blinding import Term
from langedu.store.store import Store

_PAGE = 1_000
_ROW = np.dtype(
    [
        ("sequence", np.int64),
        ("folder", np.int64),
        ("resource", np.int64),
        ("verb", np.int64),
        ("timestamp", np.int64),
        ("score", np.float32),
        ("success", np.int8),
        ("completion", np.int8),
    ]
)


def open_history(settings: bytes) -> "StoredHistory":
    decoded = decode(settings, HistorySettings)
    return StoredHistory(Store(Path(decoded.database), decoded.keys, read_only=True))


class StoredHistory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._iris: dict[int, str] = {}

    @property
    def height(self) -> int:
        return self._store.blocks.height()

    def headers(self, heights: range | None = None) -> Iterator[Header]:
        heights = range(1, self.height + 1) if heights is None else heights
        for start in range(max(heights.start, 1), min(heights.stop, self.height + 1), _PAGE):
            page = self._store.blocks.headers(range(start, start + _PAGE))
            yield from (header for header in page if header.height in heights)

    def records(
        self,
        *,
        learner: int | None = None,
        resource: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        heights: range | None = None,
    ) -> Iterator[Record]:
        store = self._store
        names = store.blocks.member_names()
        numbers, joint = store.learners.numbers(), store.learners.joint_folder_ids()
        located = store.queries.by_time(
            None if learner is None else store.learners.folders_of(learner),
            None if resource is None else store.blinder.term(Term.ACTIVITY, resource),
            None if since is None else round(since.timestamp() * 1e6),
            None if until is None else round(until.timestamp() * 1e6),
        )
        for start in range(0, len(located), _PAGE):
            with store.db.transaction():
                page = {s: store.blocks.height_at(p) for s, p in located[start : start + _PAGE]}
                wanted = [s for s, h in page.items() if heights is None or (h and h in heights)]
                opened = list(store.queries.open(wanted))
            for found in opened:
                if found.folder not in joint:
                    number = numbers.get(found.folder, found.folder)
                    statement = load_statement(found.statement)
                    yield Record(number, names[found.member], page[found.sequence], statement)

    def interactions(self, learner: int | None = None) -> Interactions:
        store = self._store
        with store.db.transaction():
            folders = None if learner is None else store.learners.folders_of(learner)
            rows = np.fromiter(store.queries.learning(folders), _ROW)
            if folders is None:
                rows = rows[~np.isin(rows["folder"], list(store.learners.joint_folder_ids()))]
            dated = rows["timestamp"] != 0
            rows = rows[np.lexsort((np.abs(rows["sequence"]), rows["timestamp"], dated))]
            resource, resources = self._decode(rows, "resource", lambda s: facts_of(s).activity)
            verb, verbs = self._decode(rows, "verb", lambda statement: statement.verb.id)
            if learner is None:
                numbers = store.learners.numbers()
                ids, codes = np.unique(rows["folder"], return_inverse=True)
                learners = np.array([numbers.get(i, i) for i in ids.tolist()], np.int64)[codes]
            else:
                learners = np.full(len(rows), learner, np.int64)
        return Interactions(
            learner=learners,
            resource=resource,
            verb=verb,
            time=np.where(rows["timestamp"] == 0, np.nan, rows["timestamp"] / 1e6),
            score=np.where(rows["score"] < -1, np.nan, rows["score"]).astype(np.float32),
            success=rows["success"].copy(),
            completion=rows["completion"].copy(),
            resources=resources,
            verbs=verbs,
        )

    def catalogue(self) -> Catalogue:
        store = self._store
        with store.db.transaction():
            items = store.catalogue.items()
            resources = [item for item in items if isinstance(item, Resource)]
            titled = {
                store.blinder.term(Term.ACTIVITY, each.id) for each in resources if each.title
            }
            examples = [s for term, s in store.queries.latest_titled() if term not in titled]
            titles = {
                str(statement.object.id): title
                for statement in self._statements(examples)
                if (title := title_of(statement))
            }
        return Catalogue(resources, [item for item in items if isinstance(item, Link)], titles)

    def _decode(
        self, rows: NDArray[Any], column: str, iri_in: Callable[[Statement], str | None]
    ) -> tuple[NDArray[np.int32], list[str]]:
        """The index holds only keyed hashes, so one record is opened for each distinct one."""
        terms, first, codes = np.unique(rows[column], return_index=True, return_inverse=True)
        examples = dict(zip(terms.tolist(), rows["sequence"][first].tolist(), strict=True))
        unknown = {term: sequence for term, sequence in examples.items() if term not in self._iris}
        for term, statement in zip(unknown, self._statements(list(unknown.values())), strict=True):
            self._iris[term] = str(iri_in(statement))
        # Codes follow first appearance: the order of keyed hashes would differ from node to node.
        order = np.argsort(first)
        iris = [self._iris[term] for term in terms[order].tolist()]
        return np.argsort(order).astype(np.int32)[codes], iris

    def _statements(self, sequences: Sequence[int]) -> Iterator[Statement]:
        for start in range(0, len(sequences), _PAGE):
            for found in self._store.queries.open(sequences[start : start + _PAGE]):
                yield load_statement(found.statement)
