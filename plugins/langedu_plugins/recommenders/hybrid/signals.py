"""Picks a learner's candidates, and gathers what every signal says of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from langedu_plugins.recommenders.hybrid.collaborative import UsedTogether
from langedu_plugins.recommenders.hybrid.contacts import Contacts, Floats, Ints, Trail
from langedu_plugins.recommenders.hybrid.lookalikes import POLLS, Lookalikes
from langedu_plugins.recommenders.hybrid.neighbours import Relation
from langedu_plugins.recommenders.hybrid.popularity import WINDOWS, Popularity
from langedu_plugins.recommenders.hybrid.trajectory import Steps

CANDIDATES = 100

# For each relation: its signal, and how far it is trusted before any learning.
_SIGNAL = np.array(["trajectory"] * 3 + ["collaborative"] + ["content"] * 3)
_TRUST = np.array([1.0, 1.0, 0.3, 0.5, 0.5, 0.5, 1.0])
_LATER_STEPS = 1

# A trail is seen four ways: its last item, its last few, most of it, and its strongest link.
_DEPTH = 30
_FADES = (np.array([[0.0], [0.5], [0.9], [0.93]]) ** np.arange(_DEPTH)).astype(np.float32)
_FAINT = 0.01

_PRIORS = (
    np.multiply.outer([0.1, 0.3], np.outer(_TRUST, np.ones(len(_FADES)))),
    np.outer([0.1, 0.1], np.ones(len(POLLS))),
    np.array([0.2] + [0.1] * len(WINDOWS)),
)
PRIOR = np.concatenate([prior.ravel() for prior in _PRIORS])
"""A weight for each feature: the relations', then the lookalikes', then popularity's."""
_LOOKALIKES_AT = _PRIORS[0].size
_POPULARITY_AT = _LOOKALIKES_AT + _PRIORS[1].size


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
        self._lookalikes = Lookalikes(contacts)
        self._popularity = Popularity(contacts)
        self._rank = np.argsort(np.argsort(-self._popularity.learners, kind="stable"))
        self._tie_break = 1e-3 * (1 - self._rank / self._count)

    def gather(self, trail: Trail, wanted: int = CANDIDATES) -> Evidence:
        """The `wanted` most promising items outside the trail, or all if there are fewer."""
        sources = trail.items[:_DEPTH]
        fades = _FADES[:, : len(sources)]
        means = fades[:-1] / fades[:-1].sum(axis=1, keepdims=True)
        rows = np.add.outer(np.arange(len(_TRUST)) * self._count, sources).ravel()
        row, target, strength = self._edges_of(rows)
        votes = self._lookalikes.votes(trail)
        latest = self._popularity.latest(trail.time)

        pull = np.outer(_TRUST, means.sum(axis=0)).ravel()
        promise = self._tie_break + np.bincount(target, strength * pull[row], self._count)
        promise += votes.sum(axis=0)
        np.add.at(promise, latest[:CANDIDATES], 2 * _FAINT)
        promise[trail.items] = -1
        count = min(wanted, self._count - len(trail.items))
        candidates = np.argpartition(-promise, count - 1)[:count]
        candidates = candidates[np.argsort(self._rank[candidates])]

        slot = np.full(self._count, count, np.int32)
        slot[candidates] = np.arange(count)
        table = np.zeros((len(rows), count + 1), np.float32)
        table[row, slot[target]] = strength
        strengths = table.reshape(len(_TRUST), len(sources), count + 1)[..., :count]
        peaks = (strengths * fades[-1, :, None]).max(axis=1, keepdims=True, initial=0)
        related = np.concatenate([means @ strengths, peaks], axis=1).reshape(-1, count)
        features = [
            *_on_two_scales(related),
            *_on_two_scales(votes[:, candidates]),
            self._popularity.features(candidates, slot[latest]),
        ]
        return Evidence(candidates, np.vstack(features, dtype=np.float32), sources, strengths)

    def reason(self, evidence: Evidence, slot: int, weights: Floats, titles: Sequence[str]) -> str:
        """From the signal that lifts the candidate most above an unrelated, averagely used one."""
        item = int(evidence.candidates[slot])
        parts = evidence.features[:, slot] * weights
        usual = evidence.features[_POPULARITY_AT:].mean(axis=1) @ weights[_POPULARITY_AT:]
        by_popularity = parts[_POPULARITY_AT:].sum() - usual
        if not len(evidence.sources):
            return self._popularity.reason(item)

        # Share each feature's part among the learner's items that gave rise to it.
        shares = evidence.strengths[:, None, :, slot] * _FADES[:, : len(evidence.sources)]
        shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1e-30)
        by_view = parts[:_LOOKALIKES_AT].reshape(_PRIORS[0].shape).sum(axis=0)
        by_source = (shares * by_view[..., None]).sum(axis=1)
        by_source[_LATER_STEPS, 0] += parts[_LOOKALIKES_AT:_POPULARITY_AT].sum()

        by_relation = by_source.sum(axis=1)
        by_signal = (_SIGNAL[:, None] == _SIGNAL) @ by_relation
        best = int(np.lexsort((by_relation, by_signal.round(6)))[-1])
        if by_signal[best] <= max(by_popularity, 0):
            return self._popularity.reason(item)
        source = int(evidence.sources[by_source[best].argmax()])
        return self._relations[best].reason(source, item, titles[source])

    def _edges_of(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """For each edge in these rows: its row's place among them, its target and its strength."""
        starts = self._edges.indptr[rows]
        counts = self._edges.indptr[rows + 1] - starts
        place = np.repeat(np.arange(len(rows)), counts)
        at = np.arange(len(place)) + (starts - counts.cumsum() + counts)[place]
        return place, self._edges.indices[at], self._edges.data[at]


def _on_two_scales(strengths: Floats) -> tuple[Floats, Floats]:
    """The logarithm tells faint evidence from none, and the plain value strong from middling."""
    return np.log1p(strengths / _FAINT), strengths
