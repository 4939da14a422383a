"""What an index needs to know about a statement."""

from functools import lru_cache

from msgspec import UNSET, Struct

from langedu.records.names import agent_key
from langedu.records.statements import (
    VOIDED,
    Identity,
    Score,
    Statement,
    context_activities,
    context_agents,
)
from langedu.records.times import parse_time

# The last word of a verb's IRI, without hyphens: tools' spellings, and the importers' own.
_NOT_LEARNING = frozenset(
    {"voided", "login", "logout", "loggedin", "loggedout", "signedin", "signedout", "timedout"}
    | {"unregistered", "unenrolled", "usedsite"}
)


class Facts(Struct, frozen=True, gc=False):
    id: bytes
    learners: tuple[str, ...]
    """Those whom the statement is about: sorted, distinct agent keys."""
    verb: str
    activity: str | None
    timestamp_us: int
    score: float | None
    success: bool | None
    completion: bool | None
    registration: str | None
    target: bytes | None
    """The id of the statement that the object refers to."""
    voids: bool
    agents: tuple[str, ...]
    """The keys that the plain `agent` filter matches."""
    related_agents: tuple[str, ...]
    """The further keys that it matches with `related_agents`, less the authority."""
    related_activities: tuple[str, ...]
    """The further IRIs that the `activity` filter matches with `related_activities`."""
    is_learning: bool


def facts_of(statement: Statement) -> Facts:
    """The facts of a valid statement that has an id. With no timestamp, it is undated."""
    if statement.id is UNSET:
        raise ValueError("the statement has no id")
    target, context, result = statement.object, statement.context, statement.result
    kind = target.object_type or "Activity"
    activity = (target.id or None) if kind == "Activity" else None
    learners = agents = _keys(
        [statement.actor, target] if kind != "Activity" else [statement.actor]
    )
    others: list[Identity] = [*context_agents(context)] if context else []
    activities = {each.id for each in context_activities(context)} if context else set()
    if target.actor and target.object:
        learners = _keys([statement.actor, target.actor, target.object])
        others += (target.actor, target.object)
        if target.object.kind == "Activity" and target.object.id:
            activities.add(target.object.id)
        if target.context:
            others += context_agents(target.context)
            activities.update(each.id for each in context_activities(target.context))
    if activity:
        activities.discard(activity)
    verb = statement.verb.id
    return Facts(
        _id_bytes(statement.id),
        learners,
        verb,
        activity,
        parse_time(statement.timestamp) if statement.timestamp else 0,
        _scaled(result.score) if result and result.score else None,
        result.success if result and result.success is not UNSET else None,
        result.completion if result and result.completion is not UNSET else None,
        context.registration.lower() if context and context.registration else None,
        _id_bytes(target.id) if kind == "StatementRef" and target.id else None,
        verb == VOIDED,
        agents,
        tuple(sorted(set(_keys(others)).difference(agents))) if others else (),
        tuple(sorted(activities)),
        activity is not None and _is_learning(verb),
    )


def title_of(statement: Statement) -> str | None:
    """The name of the statement's activity, in the first language given."""
    target = statement.object
    if target.definition and target.definition.name:
        return next(iter(target.definition.name.values())) or None
    return None


def _id_bytes(uuid: str) -> bytes:
    return bytes.fromhex(uuid.replace("-", ""))


def _keys(agents: list[Identity]) -> tuple[str, ...]:
    if len(agents) == 1 and not agents[0].member and (only := agent_key(agents[0])):
        return (only,)
    everyone = (each for agent in agents for each in (agent, *(agent.member or ())))
    return tuple(sorted({key for each in everyone if (key := agent_key(each))}))


def _scaled(score: Score) -> float | None:
    if score.scaled is not UNSET:
        return float(score.scaled)
    lowest = score.min or 0
    if score.raw is UNSET or score.max is UNSET or score.max <= lowest:
        return None
    try:
        scaled = (score.raw - lowest) / (score.max - lowest)
    except OverflowError:
        return None
    return scaled if -1 <= scaled <= 1 else None


def _is_learning(verb: str) -> bool:
    return _is_learning_word(verb[-32:])


@lru_cache(maxsize=1024)
def _is_learning_word(ending: str) -> bool:
    word = ending.rstrip("/").replace("#", "/").rpartition("/")[2].lower()
    return word.replace("%20", "").replace("-", "").replace("_", "") not in _NOT_LEARNING
