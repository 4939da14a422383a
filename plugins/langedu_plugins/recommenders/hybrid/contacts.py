"""The history reduced to each learner's first contact with each resource."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from langedu.sdk import Interactions

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

CROWD = 5
"""A reason speaks of other learners only if this many stand behind it."""


@dataclass(frozen=True)
class Contacts:
    """Rows grouped by learner, oldest first. An item is a resource's number in the model."""

    learner: Ints
    item: Ints
    time: Floats
    item_count: int

    @classmethod
    def first_in(cls, interactions: Interactions, items: Mapping[str, int]) -> Self:
        item_of_code = np.array([items.get(iri, -1) for iri in interactions.resources], np.int64)
        item = item_of_code[interactions.resource]
        learner = np.unique(interactions.learner, return_inverse=True)[1]
        first = np.unique(learner * len(items) + item, return_index=True)[1]
        rows = first[np.lexsort((first, learner[first]))]
        return cls(learner[rows], item[rows], interactions.time[rows], len(items))

    def without(self, rows: Ints) -> Self:
        kept = np.delete(np.arange(len(self.item)), rows)
        return type(self)(self.learner[kept], self.item[kept], self.time[kept], self.item_count)

    def learners_per_item(self) -> Ints:
        return np.bincount(self.item, minlength=self.item_count)


@dataclass(frozen=True)
class Trail:
    """One learner's items, newest first, and when they were last active (NaN if undated)."""

    items: Ints
    time: float
