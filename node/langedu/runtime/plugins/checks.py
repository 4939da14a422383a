"""Inside a worker: holds a plugin's answers to the recommender interface."""

import math
from collections.abc import Iterator
from datetime import datetime
from numbers import Real

from langedu.runtime.plugins.messages import MAX_REASON_CHARACTERS, Suggestion
from langedu.sdk import (
    Catalogue,
    Header,
    History,
    Interactions,
    Recommendation,
    Recommender,
    Record,
    Request,
)


class BadAnswerError(Exception):
    """The message completes the sentence "The plugin returned ..."."""


class WatchedHistory:
    """Notes what a plugin reads, so that checking its answer does not read it all again."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._catalogue: Catalogue | None = None
        self._known: set[str] = set()
        self.last_read: tuple[int, Interactions] | None = None

    @property
    def height(self) -> int:
        return self._history.height

    def records(
        self,
        *,
        learner: int | None = None,
        resource: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        heights: range | None = None,
    ) -> Iterator[Record]:
        return self._history.records(
            learner=learner, resource=resource, since=since, until=until, heights=heights
        )

    def headers(self, heights: range | None = None) -> Iterator[Header]:
        return self._history.headers(heights)

    def interactions(self, learner: int | None = None) -> Interactions:
        interactions = self._history.interactions(learner)
        self._known.update(interactions.resources)
        if learner is not None:
            self.last_read = (learner, interactions)
        return interactions

    def catalogue(self) -> Catalogue:
        self._catalogue = self._history.catalogue()
        self._known.update(resource.id for resource in self._catalogue.resources)
        return self._catalogue

    def last_catalogue(self) -> Catalogue:
        return self._catalogue or self.catalogue()

    def touched_by(self, learner: int) -> set[str]:
        if self.last_read and self.last_read[0] == learner:
            own = self.last_read[1]
        else:
            own = self.interactions(learner)
        return {own.resources[code] for code in own.resource.tolist()}

    def knows(self, iri: str) -> bool:
        if iri in self._known:
            return True
        if next(self.records(resource=iri), None):
            self._known.add(iri)
        else:
            self.catalogue()
        return iri in self._known


def suggest(plugin: Recommender, history: WatchedHistory, request: Request) -> list[Suggestion]:
    """The plugin's answer in its own order, without repeats, unwanted resources or excess."""
    history.last_read = None
    answer: object = plugin.recommend(history, request)
    if not isinstance(answer, list):
        raise BadAnswerError(f"a {type(answer).__name__}, not a list of Recommendation")
    left_out = history.touched_by(request.learner) if request.unseen else set()
    suggestions: list[Suggestion] = []
    for item in answer:
        if len(suggestions) == request.k:
            break
        suggestion = _checked(item, history)
        if suggestion.resource not in left_out:
            left_out.add(suggestion.resource)
            suggestions.append(suggestion)
    return suggestions


def _checked(item: object, history: WatchedHistory) -> Suggestion:
    if not isinstance(item, Recommendation):
        raise BadAnswerError(f"a {type(item).__name__} in place of a Recommendation")
    if not (isinstance(item.score, Real) and math.isfinite(item.score)):
        raise BadAnswerError("a score that is not a finite number")
    if not (isinstance(item.reason, str) and 0 < len(item.reason) <= MAX_REASON_CHARACTERS):
        raise BadAnswerError(f"a reason that is not 1 to {MAX_REASON_CHARACTERS} characters")
    if not (isinstance(item.resource, str) and history.knows(item.resource)):
        raise BadAnswerError("a resource that is in neither the catalogue nor the history")
    title = history.last_catalogue().title(item.resource)
    return Suggestion(str(item.resource), title, float(item.score), str(item.reason))
