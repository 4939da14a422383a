"""The popularity signal: what many learners use, overall and lately."""

import numpy as np

from langedu_plugins.recommenders.hybrid.contacts import CROWD, Contacts, Floats, Ints

WINDOWS = (30, 1000)
"""How many of the node's latest first contacts each trend looks at."""


class Popularity:
    def __init__(self, contacts: Contacts) -> None:
        self.learners = contacts.learners_per_item()
        self._overall = np.log1p(self.learners)
        self._popular_from = max(CROWD, self.learners.mean())
        dated = np.flatnonzero(~np.isnan(contacts.time))
        dated = dated[np.argsort(contacts.time[dated], kind="stable")]
        self._times, self._items = contacts.time[dated], contacts.item[dated]

    def latest(self, time: float) -> Ints:
        """What was taken up until `time`, newest first. NaN stands for the node's last record.

        Looking no further than the learner's own last record keeps training from seeing ahead.
        """
        end = int(np.searchsorted(self._times, time, side="right"))
        return self._items[max(end - WINDOWS[-1], 0) : end][::-1]

    def features(self, candidates: Ints, latest_slots: Ints) -> Floats:
        """Overall popularity, then each trend. Slots are places among the candidates, or past."""
        count = len(candidates)
        trends = [np.bincount(latest_slots[:w], minlength=count)[:count] for w in WINDOWS]
        return np.vstack([self._overall[candidates], np.log1p(trends)])

    def reason(self, item: int) -> str:
        if self.learners[item] >= self._popular_from:
            return "Popular with other learners."
        return "Something you have not tried yet."
