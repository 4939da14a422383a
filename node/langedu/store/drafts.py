"""The part of recording that needs no database, and so can run in another process."""

from collections.abc import Iterable

from msgspec import UNSET, Struct

from langedu.errors import TooLargeError
from langedu.records.facts import facts_of
from langedu.records.names import agent_key
from langedu.records.parsing import parse_each
from langedu.records.statements import Agent, Statement, Version
from langedu.records.storing import complete
from langedu.store.blinding import Blinder, Term

_SEALING_BYTES = 256
"""More than the stored time, the label, the nonce, the salt and the tag add."""


class Profile(Struct, array_like=True, gc=False):
    """What the index keeps of a record, with ids and IRIs blinded, and whom it is about."""

    id: int
    learners: tuple[str, ...]
    timestamp: int | None
    """None in a draft that will take its stored time."""
    verb: int
    resource: int | None
    score: float | None
    success: bool | None
    completion: bool | None
    target: int | None
    voids: bool
    titled: bool
    terms: tuple[int, ...]
    """What xAPI's filters find it by."""


class Draft(Struct, array_like=True, gc=False):
    """A statement that lacks only its stored time."""

    statement_id: str
    text: bytes
    profile: Profile


class Drafter:
    def __init__(self, blinder: Blinder, member: int) -> None:
        self._member = member
        self._record_id = blinder.record_id
        self._verbs = blinder.terms[Term.VERB]
        self._activities = blinder.terms[Term.ACTIVITY]
        self._agents = blinder.terms[Term.AGENT]
        self._related_activities = blinder.terms[Term.RELATED_ACTIVITY]
        self._related_agents = blinder.terms[Term.RELATED_AGENT]
        self._registrations = blinder.terms[Term.REGISTRATION]

    def draft(
        self, statements: Iterable[Statement], authority: Agent, version: Version, entry_bytes: int
    ) -> list[Draft]:
        """Each statement is completed in place, so one that came without an id has one after."""
        drafts = []
        for statement in statements:
            text, statement_id = complete(statement, authority, version), str(statement.id)
            check_size(len(text), entry_bytes, statement_id)
            drafts.append(Draft(statement_id, text, self.profile(statement, self._member)))
        return drafts

    def draft_json(
        self, data: bytes, authority: Agent, version: Version, entry_bytes: int
    ) -> list[Draft] | None:
        """Validate and draft a request's statements. None if any has attachments to check."""
        drafts = []
        for statement in parse_each(data, version):
            if statement.attachments or statement.object.attachments:
                return None
            drafts += self.draft((statement,), authority, version, entry_bytes)
        return drafts

    def profile(self, statement: Statement, recorder: int) -> Profile:
        facts = facts_of(statement)
        verb = self._verbs[facts.verb]
        activity = self._activities[facts.activity] if facts.activity else None
        terms = {verb} if activity is None else {verb, activity}
        for agent in facts.agents:
            terms.add(self._agents[agent])
        for agent in facts.related_agents:
            terms.add(self._related_agents[agent])
        for related in facts.related_activities:
            terms.add(self._related_activities[related])
        if facts.registration:
            terms.add(self._registrations[facts.registration])
        if statement.authority and (authority := agent_key(statement.authority)):
            terms.add(self._related_agents[authority])
        return Profile(
            self._record_id(recorder, facts.id),
            facts.learners,
            None if statement.timestamp is UNSET else facts.timestamp_us,
            verb,
            activity if facts.is_learning else None,
            facts.score,
            facts.success,
            facts.completion,
            self._record_id(recorder, facts.target) if facts.target else None,
            facts.voids,
            bool(statement.object.definition and statement.object.definition.name),
            tuple(terms),
        )


def check_size(size: int, entry_bytes: int, name: str) -> None:
    if size > entry_bytes - _SEALING_BYTES:
        raise TooLargeError(
            f"{name} has {size:,} bytes; the limit is {entry_bytes - _SEALING_BYTES:,}"
        )
