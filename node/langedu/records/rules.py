"""What xAPI 1.0.3 (Data 2) and 2.0 (4.2) demand of a statement beyond its types: the MUSTs only.

One thing is rewritten, because the standard says so: a lone context activity becomes a list.
"""

from operator import attrgetter

from msgspec import UNSET, UnsetType

from langedu.errors import InvalidError
from langedu.records.formats import (
    DURATION,
    IRI,
    LANGUAGE,
    MBOX,
    MEDIA_TYPE,
    SHA1,
    SHA2,
    URI,
    UUID,
    FieldError,
    Format,
)
from langedu.records.statements import (
    COMPONENT_LISTS,
    VOIDED,
    Agent,
    Attachment,
    Context,
    Definition,
    Identity,
    Object,
    Result,
    Score,
    Statement,
    Version,
)
from langedu.records.times import parse_time

_VERSION_1 = Format("1.0 or 1.0.x", r"1\.0(?:\.\d+(?:-[\w.-]+)?)?", repeats=True)
_VERSION_2 = Format("1.0.x or 2.0.x", r"[12]\.0(?:\.\d+(?:-[\w.-]+)?)?", repeats=True)
_ONE_IDENTIFIER = "needs exactly one of mbox, mbox_sha1sum, openid and account"
_components_of = attrgetter(*COMPONENT_LISTS)
_NO_COMPONENTS = (UNSET,) * len(COMPONENT_LISTS)

_OBJECT_FIELDS = {
    "Activity": {"id", "definition"},
    "Agent": set(Identity.__struct_fields__),
    "Group": set(Identity.__struct_fields__),
    "StatementRef": {"id"},
    "SubStatement": {"actor", "verb", "object", "result", "context", "timestamp", "attachments"},
}
_FOREIGN_FIELDS = {
    kind: [name for name in Object.__struct_fields__ if name not in {*own, "object_type"}]
    for kind, own in _OBJECT_FIELDS.items()
}
_FOREIGN_VALUES = {
    kind: (attrgetter(*names), (UNSET,) * len(names)) for kind, names in _FOREIGN_FIELDS.items()
}


def check_statement(statement: Statement, version: Version) -> None:
    """Raise FieldError at the first rule broken."""
    if statement.id is not UNSET:
        UUID.check(statement.id, "id")
    _check_event(statement, version)
    if statement.verb.id == VOIDED and statement.object.object_type != "StatementRef":
        raise FieldError("object", "a voiding statement's object must be a StatementRef")
    if statement.stored is not UNSET:
        _check_time(statement.stored, "stored")
    if statement.authority is not UNSET:
        _check_authority(statement.authority)
    if statement.version is not UNSET:
        (_VERSION_1 if version is Version.V1 else _VERSION_2).check(statement.version, "version")


def check_agent(agent: Agent | Object, field: str) -> None:
    """Check an agent or a group."""
    identifiers = 0
    try:
        if agent.account is not UNSET:
            identifiers += 1
            IRI.check(agent.account.home_page, "account.homePage")
        if agent.mbox is not UNSET:
            identifiers += 1
            MBOX.check(agent.mbox, "mbox")
        if agent.mbox_sha1sum is not UNSET:
            identifiers += 1
            SHA1.check(agent.mbox_sha1sum, "mbox_sha1sum")
        if agent.openid is not UNSET:
            identifiers += 1
            URI.check(agent.openid, "openid")
        if agent.object_type == "Group":
            if identifiers > 1 or not (identifiers or agent.member):
                raise FieldError("", f"a group {_ONE_IDENTIFIER}, or else members")
            for index, member in enumerate(agent.member or ()):
                _check_person(member, f"member[{index}]")
        elif agent.member is not UNSET:
            raise FieldError("member", "only a group has members: set objectType to Group")
        elif identifiers != 1:
            raise FieldError("", f"an agent {_ONE_IDENTIFIER}")
    except FieldError as error:
        raise error.within(field) from None


def _check_person(agent: Agent, field: str) -> None:
    if agent.object_type == "Group":
        raise FieldError(field, "must be an agent, not a group")
    check_agent(agent, field)


def _check_group(agent: Agent, field: str) -> None:
    if agent.object_type != "Group":
        raise FieldError(field, "must be a group, with objectType Group")
    check_agent(agent, field)


def _check_authority(authority: Agent) -> None:
    check_agent(authority, "authority")
    identified = authority.account or authority.mbox or authority.mbox_sha1sum or authority.openid
    if authority.object_type == "Group" and (identified or len(authority.member or ()) != 2):
        raise FieldError("authority", "a group must be anonymous and have exactly two members")


def _check_event(event: Statement | Object, version: Version) -> None:
    """What a statement and a sub-statement have in common."""
    if event.actor is UNSET or event.verb is UNSET or event.object is UNSET:
        raise FieldError("", "a sub-statement needs an actor, a verb and an object")
    check_agent(event.actor, "actor")
    IRI.check(event.verb.id, "verb.id")
    if event.verb.display:
        LANGUAGE.check_all(event.verb.display, "verb.display")
    kind = event.object.object_type or "Activity"
    if kind == "SubStatement" and isinstance(event, Object):
        raise FieldError("object", "a sub-statement cannot hold another")
    _check_object(event.object, kind, version)
    if event.result is not UNSET:
        _check_result(event.result)
    if event.context is not UNSET:
        _check_context(event.context, kind, version)
    if event.timestamp is not UNSET:
        _check_time(event.timestamp, "timestamp")
    if event.attachments:
        for index, attachment in enumerate(event.attachments):
            _check_attachment(attachment, f"attachments[{index}]")


def _check_time(text: str, field: str) -> None:
    try:
        parse_time(text)
    except InvalidError as error:
        raise FieldError(field, str(error)) from None


def _check_object(target: Object, kind: str, version: Version) -> None:
    foreign_values, all_unset = _FOREIGN_VALUES[kind]
    if foreign_values(target) != all_unset:
        name = next(name for name in _FOREIGN_FIELDS[kind] if getattr(target, name) is not UNSET)
        raise FieldError(f"object.{name}", f"is not allowed where objectType is {kind}")
    if kind in ("Agent", "Group"):
        check_agent(target, "object")
        return
    try:
        if kind == "SubStatement":
            _check_event(target, version)
        elif target.id is UNSET:
            raise FieldError("id", "is missing")
        elif kind == "StatementRef":
            UUID.check(target.id, "id")
        else:
            IRI.check(target.id, "id")
            if target.definition is not UNSET:
                _check_definition(target.definition)
    except FieldError as error:
        raise error.within("object") from None


def _check_definition(definition: Definition) -> None:
    if definition.name:
        LANGUAGE.check_all(definition.name, "definition.name")
    if definition.description:
        LANGUAGE.check_all(definition.description, "definition.description")
    if definition.type is not UNSET:
        IRI.check(definition.type, "definition.type")
    if definition.more_info is not UNSET:
        IRI.check(definition.more_info, "definition.moreInfo")
    if definition.extensions:
        IRI.check_all(definition.extensions, "definition.extensions")
    lists = _components_of(definition)
    if lists == _NO_COMPONENTS and definition.correct_responses_pattern is UNSET:
        return
    if definition.interaction_type is UNSET:
        raise FieldError("definition.interactionType", "is needed for an interaction activity")
    for name, components in zip(COMPONENT_LISTS, lists, strict=True):
        if components:
            if len({component.id for component in components}) != len(components):
                raise FieldError(f"definition.{name}", "two components have the same id")
            for component in components:
                LANGUAGE.check_all(component.description or (), f"definition.{name}.description")


def _check_result(result: Result) -> None:
    if result.score is not UNSET:
        _check_score(result.score)
    if result.duration is not UNSET:
        DURATION.check(result.duration, "result.duration")
    if result.extensions:
        IRI.check_all(result.extensions, "result.extensions")


def _check_score(score: Score) -> None:
    if score.scaled is not UNSET and not -1 <= score.scaled <= 1:
        raise FieldError("result.score.scaled", "must be between -1 and 1")
    if score.min is not UNSET and score.max is not UNSET and score.min >= score.max:
        raise FieldError("result.score.min", "must be less than max")
    if score.raw is not UNSET:
        if score.min is not UNSET and score.raw < score.min:
            raise FieldError("result.score.raw", "must not be less than min")
        if score.max is not UNSET and score.raw > score.max:
            raise FieldError("result.score.raw", "must not be more than max")


def _check_context(context: Context, kind: str, version: Version) -> None:
    if context.registration is not UNSET:
        UUID.check(context.registration, "context.registration")
    if context.instructor is not UNSET:
        check_agent(context.instructor, "context.instructor")
    if context.team is not UNSET:
        _check_group(context.team, "context.team")
    if context.context_activities:
        for relation, activities in context.context_activities.items():
            if not isinstance(activities, list):
                activities = context.context_activities[relation] = [activities]
            try:
                for activity in activities:
                    IRI.check(activity.id, "id")
                    if activity.definition is not UNSET:
                        _check_definition(activity.definition)
            except FieldError as error:
                raise error.within(f"context.contextActivities.{relation}") from None
    if context.context_agents is not UNSET or context.context_groups is not UNSET:
        _check_participants(context, version)
    if kind != "Activity" and (context.revision is not UNSET or context.platform is not UNSET):
        raise FieldError("context", "revision and platform need an Activity as the object")
    if context.language is not UNSET:
        LANGUAGE.check(context.language, "context.language")
    if context.statement is not UNSET:
        UUID.check(context.statement.id, "context.statement.id")
    if context.extensions:
        IRI.check_all(context.extensions, "context.extensions")


def _check_participants(context: Context, version: Version) -> None:
    if version is Version.V1:
        raise FieldError("context", "contextAgents and contextGroups need xAPI 2.0")
    for index, person in enumerate(context.context_agents or ()):
        _check_person(person.agent, f"context.contextAgents[{index}].agent")
        _check_types(person.relevant_types, f"context.contextAgents[{index}].relevantTypes")
    for index, group in enumerate(context.context_groups or ()):
        _check_group(group.group, f"context.contextGroups[{index}].group")
        _check_types(group.relevant_types, f"context.contextGroups[{index}].relevantTypes")


def _check_types(types: list[str] | UnsetType, field: str) -> None:
    if types == []:
        raise FieldError(field, "must not be empty")
    IRI.check_all(types or (), field)


def _check_attachment(attachment: Attachment, field: str) -> None:
    IRI.check(attachment.usage_type, f"{field}.usageType")
    LANGUAGE.check_all(attachment.display, f"{field}.display")
    LANGUAGE.check_all(attachment.description or (), f"{field}.description")
    MEDIA_TYPE.check(attachment.content_type, f"{field}.contentType")
    SHA2.check(attachment.sha2, f"{field}.sha2")
    if attachment.length < 0:
        raise FieldError(f"{field}.length", "must not be negative")
    if attachment.file_url is not UNSET:
        IRI.check(attachment.file_url, f"{field}.fileUrl")
