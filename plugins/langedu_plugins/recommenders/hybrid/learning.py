"""Learns the blend's weights by replaying the node's own history."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from langedu_plugins.recommenders.hybrid.contacts import Contacts, Floats, Ints, Trail
from langedu_plugins.recommenders.hybrid.neighbours import Relation
from langedu_plugins.recommenders.hybrid.signals import CANDIDATES, PRIOR, Signals

_CASES = 5000
_ROUNDS = 3
_PULL_TO_PRIOR = 4.0


def learn_weights(contacts: Contacts, content: Sequence[Relation]) -> Floats:
    """The weights under which the learners' next steps were likeliest, held close to the prior."""
    width = min(CANDIDATES, contacts.item_count)
    features = np.zeros((len(PRIOR), _CASES, width), np.float32)
    padding = np.full((_CASES, width), -np.inf, np.float32)
    answers = []
    for case, (known, answer) in enumerate(_cases(contacts, content)):
        features[:, case, : known.shape[1]] = known
        padding[case, : known.shape[1]] = 0
        answers.append(answer)
    if not answers:
        return PRIOR
    return _likeliest(features[:, : len(answers)], padding[: len(answers)], np.array(answers))


def _cases(contacts: Contacts, content: Sequence[Relation]) -> Iterator[tuple[Floats, int]]:
    """Hide learners' last contacts, and ask signals that never saw them. Then go a step back."""
    random = np.random.default_rng(0)
    left = _CASES
    for _ in range(_ROUNDS):
        starts = np.flatnonzero(np.diff(contacts.learner, prepend=-1))
        lasts = np.flatnonzero(np.diff(contacts.learner, append=-1))
        chosen = random.permutation(np.flatnonzero(lasts > starts))[:left]
        if not len(chosen):
            return
        left -= len(chosen)
        rest = contacts.without(lasts[chosen])
        signals = Signals(rest, content)
        for start, last in zip(starts[chosen], lasts[chosen], strict=True):
            evidence = signals.gather(
                Trail(contacts.item[start:last][::-1], contacts.time[last - 1])
            )
            for answer in np.flatnonzero(evidence.candidates == contacts.item[last]):
                yield evidence.features, int(answer)
        contacts = rest


def _likeliest(features: Floats, padding: Floats, answers: Ints) -> Floats:
    """Softmax regression, with a Gaussian prior."""
    cases = np.arange(len(answers))
    flat = features.reshape(len(PRIOR), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (weights.astype(np.float32) @ flat).reshape(padding.shape) + padding
        log_chances = log_softmax(scores, axis=1)
        errors = np.exp(log_chances)
        errors[cases, answers] -= 1
        drift = weights - PRIOR
        surprise = -log_chances[cases, answers].sum(dtype=np.float64)
        return (
            surprise + _PULL_TO_PRIOR / 2 * drift @ drift,
            flat @ errors.ravel() + _PULL_TO_PRIOR * drift,
        )

    found = minimize(loss, PRIOR, jac=True, method="L-BFGS-B", tol=1e-6, options={"maxiter": 100})
    return np.asarray(found.x)
