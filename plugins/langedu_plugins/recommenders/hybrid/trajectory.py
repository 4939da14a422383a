"""The trajectory signal: where learners went from each resource, and where they came from."""

import numpy as np
from scipy import sparse

from langedu_plugins.recommenders.hybrid.contacts import CROWD, Contacts
from langedu_plugins.recommenders.hybrid.neighbours import (
    Relation,
    entry,
    scale_rows,
    strongest,
    tally,
)

_FADE_PER_STEP = 0.7
_DOUBT = 1.0
"""Added to each item's departures, so that a lone learner's step is no certainty."""


class Steps(Relation):
    """The share of an item's learners who reached another within `reach` steps, nearer for more."""

    def __init__(self, contacts: Contacts, reach: int, *, backwards: bool = False) -> None:
        shape = contacts.item_count, contacts.item_count
        learners = weights = sparse.csr_array(shape, dtype=np.float32)
        for distance in range(1, reach + 1):
            rows = np.flatnonzero(contacts.learner[distance:] == contacts.learner[:-distance])
            earlier, later = contacts.item[rows], contacts.item[rows + distance]
            steps = tally(later, earlier, shape) if backwards else tally(earlier, later, shape)
            learners = learners + steps
            weights = weights + steps * _FADE_PER_STEP ** (distance - 1)
        self.strength = strongest(scale_rows(weights, 1 / (weights.sum(axis=1) + _DOUBT)))
        self._crowded = learners >= CROWD
        self._backwards = backwards

    def reason(self, source: int, target: int, title: str) -> str:
        if not entry(self._crowded, source, target):
            return f"A possible next step after “{title}”."
        if self._backwards:
            return f"Other learners used this on their way to “{title}”."
        return f"Other learners went on to this after “{title}”."
