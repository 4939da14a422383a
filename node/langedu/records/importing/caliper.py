"""Caliper 1.1 and 1.2 events as xAPI statements."""

from urllib.parse import quote

import msgspec
from msgspec import UNSET, Struct

from langedu.errors import InvalidError
from langedu.records.formats import DURATION, UUID, FieldError
from langedu.records.importing.events import activity, clean_name, no_learner
from langedu.records.importing.outcomes import Skipped
from langedu.records.importing.scores import points_score
from langedu.records.names import Namespace
from langedu.records.nesting import check_nesting
from langedu.records.statements import Result, Statement, Verb
from langedu.records.times import parse_time

_ACTIONS = "http://purl.imsglobal.org/caliper/actions/"


class _Entity(Struct, rename="camel"):
    id: str = ""
    type: str = ""
    name: str | None = None
    assignee: "_Entity | str | None" = None
    assignable: "_Entity | str | None" = None
    score_given: float | None = None
    max_score: float | None = None
    duration: str | None = None


class _Event(Struct, rename="camel"):
    actor: _Entity | str
    action: str
    object: _Entity | str
    event_time: str
    id: str = ""
    generated: _Entity | str | None = None


class _Outline(Struct):
    """No xAPI statement has either of these."""

    type: str = ""
    action: str = ""


def _outline(data: bytes) -> _Outline:
    try:
        check_nesting(data)
        return msgspec.json.decode(data, type=_Outline)
    except (InvalidError, msgspec.DecodeError):
        return _Outline()


def is_caliper(data: bytes) -> bool:
    if b'"verb"' in data and b'"eventTime"' not in data:
        return False
    return _outline(data) != _Outline()


def statement_of(line: int, data: bytes, namespace: Namespace) -> Statement | Skipped:
    """A grade is the record of the learner who was graded, not of the grader."""
    outline = _outline(data)
    if not outline.action and not outline.type.endswith("Event"):
        return Skipped(line, "describes an entity, not an event")
    try:
        event = msgspec.json.decode(data, type=_Event)
    except msgspec.ValidationError as error:
        raise FieldError.of(error) from None
    try:
        parse_time(event.event_time)
    except InvalidError as error:
        raise FieldError("eventTime", str(error)) from None
    action = clean_name(event.action.rpartition("#")[2].rpartition("/")[2], "action")
    learner, target = _entity(event.actor), _entity(event.object)
    result = _result(_entity(event.generated), target)
    if action == "Graded":
        learner = _entity(target.assignee)
    if target.type == "Attempt" and target.assignable:
        target = _entity(target.assignable)
    if not learner.id or learner.type not in ("", "Person"):
        return no_learner(line)
    uuid = event.id.removeprefix("urn:uuid:")
    return Statement(
        id=uuid if UUID.matches(uuid) else UNSET,
        actor=namespace.agent(clean_name(learner.id, "actor")),
        verb=Verb(_ACTIONS + quote(action), {"en": action}),
        object=activity(namespace.resource(clean_name(target.id, "object")), target.name or ""),
        result=result or UNSET,
        timestamp=event.event_time,
    )


def _entity(value: _Entity | str | None) -> _Entity:
    return value if isinstance(value, _Entity) else _Entity(value or "")


def _result(generated: _Entity, target: _Entity) -> Result | None:
    result = Result()
    if generated.score_given is not None:
        result.score = points_score(generated.score_given, generated.max_score)
    attempt = target if target.type == "Attempt" else generated
    if attempt.duration and DURATION.matches(attempt.duration):
        result.duration = attempt.duration
    return result if result != Result() else None
