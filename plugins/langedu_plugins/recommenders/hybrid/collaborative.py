"""The collaborative signal: resources that the same learners use."""

import numpy as np

from langedu_plugins.recommenders.hybrid.contacts import CROWD, Contacts
from langedu_plugins.recommenders.hybrid.neighbours import (
    Relation,
    entry,
    most_similar,
    tally,
    unit_rows,
)


class UsedTogether(Relation):
    """Cosine similarity of the items' sets of learners."""

    def __init__(self, contacts: Contacts) -> None:
        shape = contacts.item_count, int(contacts.learner.max(initial=0)) + 1
        self.strength = most_similar(unit_rows(tally(contacts.item, contacts.learner, shape)))
        self._norms = np.sqrt(contacts.learners_per_item())

    def reason(self, source: int, target: int, title: str) -> str:
        shared = entry(self.strength, source, target) * self._norms[source] * self._norms[target]
        if round(shared) >= CROWD:
            return f"Other learners who used “{title}” also used this."
        return f"May go well with “{title}”."
