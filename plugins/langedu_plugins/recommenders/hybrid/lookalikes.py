"""Part of the trajectory signal: what followed for learners who came the same way."""

import numpy as np

from langedu_plugins.recommenders.hybrid.contacts import Contacts, Floats, Trail

_REACH = 10
_STEPS = np.arange(1, _REACH + 1)
_FADE = 0.7 ** np.arange(_REACH)
_SEEN = 0.15
_LEARNERS = 300
_DOUBT = 0.5

POLLS = ((1.0, 0.0), (3.0, 0.5))
"""How much a closer likeness counts, and what share of a vote passes on to each later item."""


class Lookalikes:
    """Those who reached the trail's last item vote for what they took next that it lacks.

    So a learner who has already done the usual next step is sent on to the one after it.
    """

    def __init__(self, contacts: Contacts) -> None:
        self._count = contacts.item_count
        # Everyone's items in one row, with enough blanks between learners to stop every look.
        places = np.arange(len(contacts.item)) + (contacts.learner + 1) * _REACH
        self._row = np.full(places.max(initial=0) + _REACH + 1, self._count, np.int32)
        self._row[places] = contacts.item
        self._places = places[
            np.lexsort((np.nan_to_num(contacts.time, nan=-np.inf), contacts.item))
        ]
        self._bounds = np.concatenate([[0], contacts.learners_per_item().cumsum()])

    def votes(self, trail: Trail) -> Floats:
        """By poll and item."""
        if not len(trail.items):
            return np.zeros((len(POLLS), self._count))
        last, before = trail.items[0], trail.items[1 : _REACH + 1]
        places = self._places[self._bounds[last] : self._bounds[last + 1]][-_LEARNERS:, None]
        match = np.zeros(self._count + 1)
        match[trail.items] = _SEEN
        match[before] += _FADE[: len(before)]
        likeness = match[self._row[places - _STEPS]] @ _FADE
        following = self._row[places + _STEPS]
        new = match[following] == 0
        passed_over = np.maximum(new.cumsum(axis=1) - 1, 0)
        votes = []
        for sharpness, carry in POLLS:
            say = np.exp(sharpness * (likeness - likeness.max(initial=0)))
            cast = say[:, None] / (say.sum() + _DOUBT) * new * carry**passed_over
            votes.append(np.bincount(following.ravel(), cast.ravel(), self._count + 1)[:-1])
        return np.array(votes)
