"""The shape of an xAPI statement. Decoding checks types; `rules` checks the rest.

An absent property is `UNSET`, which is false and is left out on encoding, so a statement comes
back with exactly the properties that it was sent with.
"""

from __future__ import annotations

from enum import Enum
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

VOIDED = "http://adlnet.gov/expapi/verbs/voided"
COMPONENT_LISTS = ("choices", "scale", "source", "target", "steps")

LanguageMap = dict[str, str]
Extensions = dict[str, Any]
InteractionType = Literal[
    "true-false",
    "choice",
    "fill-in",
    "long-fill-in",
    "matching",
    "performance",
    "sequencing",
    "likert",
    "numeric",
    "other",
]


class Version(Enum):
    """The edition of xAPI that a request follows."""

    V1 = "1.0.3"
    V2 = "2.0.0"


class Part(Struct, gc=False, forbid_unknown_fields=True, rename="camel"):
    """A JSON object of the standard, which allows no properties but its own."""


class Account(Part):
    home_page: str
    name: str


class Identity(Part):
    """The properties of an agent or a group, as an actor or as an object."""

    name: str | UnsetType = UNSET
    mbox: str | UnsetType = UNSET
    mbox_sha1sum: str | UnsetType = field(default=UNSET, name="mbox_sha1sum")
    openid: str | UnsetType = UNSET
    account: Account | UnsetType = UNSET
    member: list[Agent] | UnsetType = UNSET


class Agent(Identity):
    """An agent, or a group when `object_type` says so."""

    object_type: Literal["Agent", "Group"] | UnsetType = UNSET


class Verb(Part):
    id: str
    display: LanguageMap | UnsetType = UNSET


class Component(Part):
    id: str
    description: LanguageMap | UnsetType = UNSET


class Definition(Part):
    name: LanguageMap | UnsetType = UNSET
    description: LanguageMap | UnsetType = UNSET
    type: str | UnsetType = UNSET
    more_info: str | UnsetType = UNSET
    extensions: Extensions | UnsetType = UNSET
    interaction_type: InteractionType | UnsetType = UNSET
    correct_responses_pattern: list[str] | UnsetType = UNSET
    choices: list[Component] | UnsetType = UNSET
    scale: list[Component] | UnsetType = UNSET
    source: list[Component] | UnsetType = UNSET
    target: list[Component] | UnsetType = UNSET
    steps: list[Component] | UnsetType = UNSET


class Activity(Part):
    id: str
    object_type: Literal["Activity"] | UnsetType = UNSET
    definition: Definition | UnsetType = UNSET


class StatementRef(Part):
    object_type: Literal["StatementRef"]
    id: str


class Score(Part):
    scaled: int | float | UnsetType = UNSET
    raw: int | float | UnsetType = UNSET
    min: int | float | UnsetType = UNSET
    max: int | float | UnsetType = UNSET


class Result(Part):
    score: Score | UnsetType = UNSET
    success: bool | UnsetType = UNSET
    completion: bool | UnsetType = UNSET
    response: str | UnsetType = UNSET
    duration: str | UnsetType = UNSET
    extensions: Extensions | UnsetType = UNSET


class ContextAgent(Part):
    object_type: Literal["contextAgent"]
    agent: Agent
    relevant_types: list[str] | UnsetType = UNSET


class ContextGroup(Part):
    object_type: Literal["contextGroup"]
    group: Agent
    relevant_types: list[str] | UnsetType = UNSET


class Context(Part):
    registration: str | UnsetType = UNSET
    instructor: Agent | UnsetType = UNSET
    team: Agent | UnsetType = UNSET
    context_activities: (
        dict[Literal["parent", "grouping", "category", "other"], list[Activity] | Activity]
        | UnsetType
    ) = UNSET
    context_agents: list[ContextAgent] | UnsetType = UNSET
    context_groups: list[ContextGroup] | UnsetType = UNSET
    revision: str | UnsetType = UNSET
    platform: str | UnsetType = UNSET
    language: str | UnsetType = UNSET
    statement: StatementRef | UnsetType = UNSET
    extensions: Extensions | UnsetType = UNSET


class Attachment(Part):
    usage_type: str
    display: LanguageMap
    content_type: str
    length: int
    sha2: str
    description: LanguageMap | UnsetType = UNSET
    file_url: str | UnsetType = UNSET


class Object(Identity):
    """Any of the five kinds of object. `objectType` is optional, so no tagged union fits."""

    object_type: (
        Literal["Activity", "Agent", "Group", "StatementRef", "SubStatement"] | UnsetType
    ) = UNSET
    id: str | UnsetType = UNSET
    definition: Definition | UnsetType = UNSET
    actor: Agent | UnsetType = UNSET
    verb: Verb | UnsetType = UNSET
    object: Object | UnsetType = UNSET
    result: Result | UnsetType = UNSET
    context: Context | UnsetType = UNSET
    timestamp: str | UnsetType = UNSET
    attachments: list[Attachment] | UnsetType = UNSET

    @property
    def kind(self) -> str:
        return self.object_type or "Activity"


class Statement(Part, kw_only=True):
    id: str | UnsetType = UNSET
    actor: Agent
    verb: Verb
    object: Object
    result: Result | UnsetType = UNSET
    context: Context | UnsetType = UNSET
    timestamp: str | UnsetType = UNSET
    stored: str | UnsetType = UNSET
    authority: Agent | UnsetType = UNSET
    version: str | UnsetType = UNSET
    attachments: list[Attachment] | UnsetType = UNSET


def context_activities(context: Context) -> list[Activity]:
    """Every parent, grouping, category and other activity."""
    found: list[Activity] = []
    if context.context_activities:
        for value in context.context_activities.values():
            found += value if isinstance(value, list) else (value,)
    return found


def context_agents(context: Context) -> list[Agent]:
    """The instructor, the team, and xAPI 2.0's context agents and groups."""
    found = [context.instructor] if context.instructor else []
    if context.team:
        found.append(context.team)
    if context.context_agents:
        found += [each.agent for each in context.context_agents]
    if context.context_groups:
        found += [each.group for each in context.context_groups]
    return found
