"""The `ids` and `canonical` formats of a statement (Communication 2.1.3). Both work in place."""

import re
from collections.abc import Callable, Iterator

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from langedu.records.names import agent_key
from langedu.records.statements import (
    COMPONENT_LISTS,
    Activity,
    Context,
    Definition,
    Identity,
    LanguageMap,
    Object,
    Statement,
    context_activities,
    context_agents,
)

_RANGE = re.compile(r"\s*([a-z0-9-]+|\*)\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?)\s*)?")
_MAX_RANGES = 32


class Languages:
    """A reader's Accept-Language."""

    def __init__(self, header: str) -> None:
        ranges = map(_RANGE.fullmatch, header.lower().split(",")[:_MAX_RANGES])
        self._qualities = {each[1]: float(each[2] or 1) for each in ranges if each}

    def choose(self, texts: LanguageMap | UnsetType) -> LanguageMap | UnsetType:
        if not texts:
            return texts
        best = max(texts, key=self._rank)
        return {best: texts[best]}

    def _rank(self, tag: str) -> tuple[float, float]:
        """The longest range that fits decides. Failing any, en-GB does for a reader of en-US."""
        tag = tag.lower()
        ranges = list(self._qualities)
        fitting = [each for each in ranges if each == "*" or f"{tag}-".startswith(f"{each}-")]
        if fitting:
            longest = max(fitting, key=len)
            return self._qualities[longest] or -1, -ranges.index(longest)
        language = tag.partition("-")[0]
        kin = (q for each, q in self._qualities.items() if each.partition("-")[0] == language)
        return 0, max(kin, default=0)


def activities_in(statement: Statement) -> Iterator[Activity | Object]:
    for event in _events(statement):
        if event.object and event.object.kind == "Activity":
            yield event.object
        if event.context:
            yield from context_activities(event.context)


def merge_definitions(older: Definition | UnsetType, newer: Definition) -> Definition:
    """Maps gain the newer one's keys, and its other properties replace the older one's."""
    if not older:
        return newer
    changes = {
        name: (getattr(older, name) or {}) | value if isinstance(value, dict) else value
        for name, value in asdict(newer).items()
        if value is not UNSET
    }
    return replace(older, **changes)


def reduce_to_ids(statement: Statement) -> None:
    for activity in activities_in(statement):
        activity.definition = activity.object_type = UNSET
    if statement.authority:
        _reduce_agent(statement.authority)
    for event in _events(statement):
        if event.verb:
            event.verb.display = UNSET
        for agent in (event.actor, event.object, *context_agents(event.context or Context())):
            if agent:
                _reduce_agent(agent)


def make_canonical(
    statement: Statement,
    definition_of: Callable[[str], Definition | UnsetType],
    languages: Languages,
) -> None:
    for event in _events(statement):
        if event.verb:
            event.verb.display = languages.choose(event.verb.display)
    for activity in activities_in(statement):
        if canonical := definition_of(str(activity.id)):
            activity.definition = merge_definitions(activity.definition, canonical)
        if activity.definition:
            activity.definition = _in_one_language(activity.definition, languages)


def _in_one_language(definition: Definition, languages: Languages) -> Definition:
    components = {
        name: [replace(each, description=languages.choose(each.description)) for each in listed]
        for name in COMPONENT_LISTS
        if (listed := getattr(definition, name))
    }
    name, description = map(languages.choose, (definition.name, definition.description))
    return replace(definition, name=name, description=description, **components)


def _events(statement: Statement) -> tuple[Statement | Object, ...]:
    is_nested = statement.object.kind == "SubStatement"
    return (statement, statement.object) if is_nested else (statement,)


def _reduce_agent(agent: Identity) -> None:
    agent.name = UNSET
    if agent_key(agent):
        agent.member = UNSET
    for member in agent.member or ():
        member.name = UNSET
