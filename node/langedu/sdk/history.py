"""What a plugin may read: the chain's records, headers and catalogue, as this node sees them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from langedu.records.names import short_name

if TYPE_CHECKING:
    import networkx as nx
    import numpy as np
    from numpy.typing import NDArray

    from langedu.ledger.blocks import Header
    from langedu.records.catalogue import Link, Resource
    from langedu.records.statements import Statement


@dataclass(frozen=True, slots=True)
class Record:
    """One whole statement. `member` recorded it, and `height` is None until it is final."""

    learner: int
    member: str
    height: int | None
    statement: Statement


@dataclass(frozen=True, eq=False)
class Interactions:
    """Learning activity in bulk, as parallel arrays with one row for each record.

    Undated rows come first, then the rest by time; ties keep the order of recording. Logins and
    voided statements are left out. A code means nothing outside the object that holds it.
    """

    learner: NDArray[np.int64]
    """An opaque number, the same in every call."""
    resource: NDArray[np.int32]
    """Codes into `resources`."""
    verb: NDArray[np.int32]
    """Codes into `verbs`."""
    time: NDArray[np.float64]
    """Seconds since 1970, or NaN if undated."""
    score: NDArray[np.float32]
    """The scaled score, or NaN if there is none."""
    success: NDArray[np.int8]
    """1, 0, or -1 if unknown."""
    completion: NDArray[np.int8]
    """1, 0, or -1 if unknown."""
    resources: Sequence[str]
    """IRIs."""
    verbs: Sequence[str]
    """IRIs."""

    def __len__(self) -> int:
        return len(self.learner)


@dataclass(frozen=True)
class Catalogue:
    """The published resources, in catalogue order, and the links of their graph."""

    resources: Sequence[Resource] = ()
    links: Sequence[Link] = ()
    titles: Mapping[str, str] = field(default_factory=dict)
    """What records call the resources that are not catalogued, by IRI."""

    def title(self, iri: str) -> str:
        """The catalogue's title, else the one from records, else the short name."""
        return self._catalogued_titles.get(iri) or self.titles.get(iri) or short_name(iri)

    def graph(self) -> nx.MultiDiGraph:
        """A new graph with a node for each IRI, and an edge for each link keyed by its relation.

        A catalogued resource's node has the attribute `resource`.
        """
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from((resource.id, {"resource": resource}) for resource in self.resources)
        graph.add_edges_from((link.head, link.tail, link.relation, {}) for link in self.links)
        return graph

    @cached_property
    def _catalogued_titles(self) -> dict[str, str]:
        return {resource.id: resource.title for resource in self.resources}


class History(Protocol):
    """A live, read-only view: each call sees what the node has acknowledged by then."""

    @property
    def height(self) -> int:
        """The height of the newest final block."""

    def records(
        self,
        *,
        learner: int | None = None,
        resource: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        heights: range | None = None,
    ) -> Iterator[Record]:
        """The records that pass every filter, in the order of recording.

        As in xAPI, `since` is exclusive and `until` inclusive. Both leave undated records out.
        """

    def headers(self, heights: range | None = None) -> Iterator[Header]:
        """Final block headers, lowest first."""

    def interactions(self, learner: int | None = None) -> Interactions:
        """One learner's activity, or everyone's. An unknown learner has none."""

    def catalogue(self) -> Catalogue:
        """The catalogue as it is now. Read it when fitting: it may be large."""
