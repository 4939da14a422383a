"""A history in memory, for trying and testing a plugin without a node."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from msgspec import UNSET

from langedu.ledger.blocks import Header
from langedu.records.names import UNDATED
from langedu.records.statements import Account, Agent, Object, Result, Score, Statement, Verb
from langedu.sdk.history import Catalogue, Interactions, Record


@dataclass(frozen=True, slots=True)
class Event:
    """One learning activity, with what a plugin's test is likely to care about."""

    learner: int
    resource: str
    verb: str = "http://adlnet.gov/expapi/verbs/experienced"
    time: datetime | None = None
    score: float | None = None
    success: bool | None = None
    completion: bool | None = None
    height: int | None = None
    member: str = "school"


class MemoryHistory:
    """A `History` of the events given, in their order of recording."""

    def __init__(
        self,
        events: Iterable[Event] = (),
        catalogue: Catalogue | None = None,
        headers: Sequence[Header] = (),
    ) -> None:
        self._catalogue = catalogue or Catalogue()
        self._headers = headers
        self._events: defaultdict[int | None, list[Event]] = defaultdict(list)
        self.height = max((header.height for header in headers), default=0)
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self._events[None].append(event)
        self._events[event.learner].append(event)
        self.height = max(self.height, event.height or 0)

    def records(
        self,
        *,
        learner: int | None = None,
        resource: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        heights: range | None = None,
    ) -> Iterator[Record]:
        for event in self._events.get(learner, ()):
            if (
                resource in (None, event.resource)
                and (since is None or (event.time and event.time > since))
                and (until is None or (event.time and event.time <= until))
                and (heights is None or (event.height is not None and event.height in heights))
            ):
                yield Record(event.learner, event.member, event.height, _statement(event))

    def headers(self, heights: range | None = None) -> Iterator[Header]:
        return (header for header in self._headers if heights is None or header.height in heights)

    def interactions(self, learner: int | None = None) -> Interactions:
        events = sorted(
            self._events.get(learner, ()), key=lambda e: e.time.timestamp() if e.time else -math.inf
        )
        resources: dict[str, int] = {}
        verbs: dict[str, int] = {}
        return Interactions(
            learner=np.array([e.learner for e in events], np.int64),
            resource=np.array(
                [resources.setdefault(e.resource, len(resources)) for e in events], np.int32
            ),
            verb=np.array([verbs.setdefault(e.verb, len(verbs)) for e in events], np.int32),
            time=np.array([e.time.timestamp() if e.time else np.nan for e in events], np.float64),
            score=np.array([np.nan if e.score is None else e.score for e in events], np.float32),
            success=np.array([_flag(e.success) for e in events], np.int8),
            completion=np.array([_flag(e.completion) for e in events], np.int8),
            resources=list(resources),
            verbs=list(verbs),
        )

    def catalogue(self) -> Catalogue:
        return self._catalogue


def _flag(value: bool | None) -> int:
    return -1 if value is None else int(value)


def _statement(event: Event) -> Statement:
    result = Result(
        score=UNSET if event.score is None else Score(scaled=event.score),
        success=UNSET if event.success is None else event.success,
        completion=UNSET if event.completion is None else event.completion,
    )
    return Statement(
        actor=Agent(account=Account("https://example.org", str(event.learner))),
        verb=Verb(event.verb),
        object=Object(id=event.resource),
        result=UNSET if result == Result() else result,
        timestamp=event.time.isoformat() if event.time else UNDATED,
    )
