"""Picks a learner's candidates, and gathers what every signal says of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from langedu_plugins.recommenders.hybrid.collaborative import UsedTogether
from langedu_plugins.recommenders.hybrid.contacts import Contacts, Floats, Ints, Trail
from langedu_plugins.recommenders.hybrid.neighbours import Relation
from langedu_plugins.recommenders.hybrid.popularity import Popularity
from langedu_plugins.recommenders.hybrid.trajectory import Steps

CANDIDATES = 100
_DEPTH = 30
_FADES = np.array([0.0, 0.5, 0.9], np.float32)[:, None] ** np.arange(_DEPTH, dtype=np.float32)
"""Each row is one way to weigh a trail: its last item alone, its last few, or most of it."""
_FAINT = 0.02

_TRUST = np.array([1.0, 1.0, 0.3, 0.5, 0.5, 0.5, 1.0])
"""Before any learning, for the relations in the order that `Signals` holds them."""
_PRIOR_BY_FADE = np.array([[0.2, 0.2, 0.2], [0.5, 0.5, 0.5]])
_POPULARITY_PRIOR = np.array([0.2, 0.1, 0.1])
PRIOR = np.concatenate([np.multiply.outer(_TRUST, _PRIOR_BY_FADE).ravel(), _POPULARITY_PRIOR])


@dataclass(frozen=True)
class Evidence:
    candidates: Ints
    """The most used first, and then in catalogue order."""
    features: Floats
    """By feature and candidate."""
    sources: Ints
    strengths: Floats
    """By relation, source and candidate."""


class Signals:
    def __init__(self, contacts: Contacts, content: Sequence[Relation]) -> None:
        self._relations = [
            Steps(contacts, reach=1),
            Steps(contacts, reach=6),
            Steps(contacts, reach=6, backwards=True),
            UsedTogether(contacts),
            *content,
        ]
        self._count = contacts.item_count
        self._edges = sparse.vstack([each.strength for each in self._relations], format="csr")
        self._popularity = Popularity(contacts)
        self._rank = np.argsort(np.argsort(-self._popularity.learners, kind="stable"))
        self._base = 1e-3 * (1 - self._rank / self._count)

    def gather(self, trail: Trail, wanted: int = CANDIDATES) -> Evidence:
        """The `wanted` most promising items outside the trail, or all if there are fewer."""
        sources = trail.items[:_DEPTH]
        fades = _FADES[:, : len(sources)] / _FADES[:, : len(sources)].sum(axis=1, keepdims=True)
        rows = np.add.outer(np.arange(len(self._relations)) * self._count, sources).ravel()
        row, target, strength = self._edges_of(rows)
        latest = self._popularity.latest(trail.time)

        pull = np.outer(_TRUST, fades.sum(axis=0)).ravel()
        promise = self._base + np.bincount(target, strength * pull[row], self._count)
        np.add.at(promise, latest[:100], 0.02)
        promise[trail.items] = -1
        count = min(wanted, self._count - len(trail.items))
        candidates = np.argpartition(-promise, count - 1)[:count]
        candidates = candidates[np.argsort(self._rank[candidates])]

        slot = np.full(self._count, count, np.int32)
        slot[candidates] = np.arange(count)
        table = np.zeros((len(rows), count + 1), np.float32)
        table[row, slot[target]] = strength
        strengths = table.reshape(len(self._relations), len(sources), count + 1)[..., :count]
        faded = fades @ strengths
        related = np.stack([np.log1p(faded / _FAINT), faded], axis=1)
        popular = self._popularity.features(candidates, slot[latest])
        features = np.vstack(
            [*related.reshape(len(self._relations), _PRIOR_BY_FADE.size, count), popular],
            dtype=np.float32,
        )
        return Evidence(candidates, features, sources, strengths)

    def reason(self, evidence: Evidence, slot: int, weights: Floats, titles: Sequence[str]) -> str:
        """From the signal that adds most to this candidate's score."""
        item = int(evidence.candidates[slot])
        parts = evidence.features[:, slot] * weights
        split = len(parts) - len(_POPULARITY_PRIOR)
        added = parts[:split].reshape(len(self._relations), -1).sum(axis=1)
        best = int(added.argmax())
        if added[best] <= max(parts[split:].sum(), 0):
            return self._popularity.reason(item)
        by_fade = parts[:split].reshape(-1, *_PRIOR_BY_FADE.shape)[best].sum(axis=0)
        shares = _FADES[:, : len(evidence.sources)] * evidence.strengths[best, :, slot]
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        source = int(evidence.sources[(by_fade @ shares).argmax()])
        return self._relations[best].reason(source, item, titles[source])

    def _edges_of(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """For each edge in these rows: its row's place among them, its target and its strength."""
        starts = self._edges.indptr[rows]
        counts = self._edges.indptr[rows + 1] - starts
        place = np.repeat(np.arange(len(rows)), counts)
        at = np.arange(len(place)) + (starts - counts.cumsum() + counts)[place]
        return place, self._edges.indices[at], self._edges.data[at]
