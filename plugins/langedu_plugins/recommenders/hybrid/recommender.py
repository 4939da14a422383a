"""The plugin: fits the signals and their weights, and ranks for one learner."""

import math

import numpy as np
from scipy.special import softmax

from langedu.sdk import History, Interactions, Recommendation, Request
from langedu_plugins.recommenders.hybrid.contacts import Contacts, Trail
from langedu_plugins.recommenders.hybrid.content import SharedTopics, SimilarText
from langedu_plugins.recommenders.hybrid.learning import learn_weights
from langedu_plugins.recommenders.hybrid.retries import retries
from langedu_plugins.recommenders.hybrid.series import LaterInSeries
from langedu_plugins.recommenders.hybrid.signals import CANDIDATES, Signals


class Hybrid:
    """An untouched resource's score estimates the chance that the learner takes it up next."""

    def fit(self, history: History) -> None:
        catalogue, interactions = history.catalogue(), history.interactions()
        described = list({resource.id: resource for resource in catalogue.resources}.values())
        used = (
            interactions.resources[code] for code in dict.fromkeys(interactions.resource.tolist())
        )
        self._iris = list(dict.fromkeys([*(resource.id for resource in described), *used]))
        self._items = {iri: item for item, iri in enumerate(self._iris)}
        if not self._items:
            return
        self._titles = [_shortened(catalogue.title(iri)) for iri in self._iris]
        # A resource with no title is shown by its id, which says nothing of its content.
        given = {**catalogue.titles, **{each.id: each.title for each in described if each.title}}
        written = [given.get(iri, "") for iri in self._iris]
        content = [
            SimilarText(written, described),
            SharedTopics(described, catalogue.links, self._items),
            LaterInSeries(written),
        ]
        contacts = Contacts.first_in(interactions, self._items)
        self._weights = learn_weights(contacts, content)
        self._signals = Signals(contacts, content)

    def recommend(self, history: History, request: Request) -> list[Recommendation]:
        own = history.interactions(request.learner)
        found = self._untouched(own, request.k) + ([] if request.unseen else retries(own))
        return sorted(found, key=lambda each: -each.score)[: request.k]

    def _untouched(self, own: Interactions, k: int) -> list[Recommendation]:
        newest_first = (own.resources[code] for code in dict.fromkeys(own.resource[::-1].tolist()))
        items = np.array([self._items[iri] for iri in newest_first if iri in self._items], np.int64)
        if len(items) == len(self._items):
            return []
        trail = Trail(items, own.time[-1] if len(own) else math.nan)
        evidence = self._signals.gather(trail, max(k, CANDIDATES))
        chances = softmax((evidence.features * self._weights[:, None]).sum(axis=0))
        return [
            Recommendation(
                self._iris[evidence.candidates[slot]],
                float(chances[slot]),
                self._signals.reason(evidence, int(slot), self._weights, self._titles),
            )
            for slot in np.argsort(-chances, kind="stable")[:k]
        ]


def _shortened(title: str, limit: int = 200) -> str:
    return title if len(title) <= limit else title[: limit - 1] + "…"
