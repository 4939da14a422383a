"""Records as the claims of Open Badges 3.0 and CLR 2.0 credentials, unsigned."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from msgspec import UNSET

from langedu.records.facts import Facts
from langedu.records.names import agent_key, short_name
from langedu.records.statements import Identity, Result, Statement
from langedu.records.times import format_time

Json = dict[str, Any]

_CREDENTIALS = "https://www.w3.org/ns/credentials/v2"
_CLR = "https://purl.imsglobal.org/spec/clr/v2p0/context-2.0.1.json"
_OPEN_BADGES = "https://purl.imsglobal.org/spec/ob/v3p0/context-3.0.3.json"
_LONGEST_GRADE = 40
_ACHIEVING = frozenset({"completed", "passed", "mastered", "satisfied", "earned"})


class Attested(NamedTuple):
    """A record of one learner's doing something with an activity."""

    statement: Statement
    facts: Facts
    title: str


class Issuer(NamedTuple):
    id: str
    name: str
    time_us: int


def verb_word(verb: str) -> str:
    """The last word of a verb's IRI. Unlike its display, every tool means the same by it."""
    return verb.rstrip("/").replace("#", "/").rpartition("/")[2].lower()


def has_failed(facts: Facts) -> bool:
    return facts.success is False or verb_word(facts.verb) == "failed"


def is_achievement(facts: Facts) -> bool:
    """Passed or completed. One right answer is neither."""
    achieved = facts.completion or facts.success or verb_word(facts.verb) in _ACHIEVING
    return bool(achieved) and not _falls_short(facts)


def is_mark(statement: Statement, facts: Facts) -> bool:
    """A grade for a whole piece of work, as a gradebook has, whether or not it says passed."""
    return _grade(statement, facts) is not None and not _falls_short(facts)


def outcome_of(statement: Statement, facts: Facts) -> tuple[object, ...] | None:
    """What a record says of how the learner did, to compare with another's."""
    outcome = (_grade(statement, facts), facts.success, facts.completion)
    return None if outcome == (None, None, None) else outcome


def _grade(statement: Statement, facts: Facts) -> tuple[Json, str] | None:
    """Its scale and its value."""
    if facts.score is not None:
        return {"name": "Score", "resultType": "ScaledScore", "valueMax": "1"}, repr(facts.score)
    result = statement.result or Result()
    if result.score and result.score.raw is not UNSET:
        points = repr(result.score.raw).removesuffix(".0")
        return {"name": "Points", "resultType": "RawScore"}, points
    # With any other verb, or if it is long, a response is the learner's own words.
    if verb_word(facts.verb) == "scored" and result.response:
        letters = {"name": "Grade", "resultType": "LetterGrade"}
        return (letters, result.response) if len(result.response) <= _LONGEST_GRADE else None
    return None


def _falls_short(facts: Facts) -> bool:
    return has_failed(facts) or facts.completion is False or verb_word(facts.verb) == "answered"


def badge(record: Attested, issuer: Issuer) -> Json:
    statement, facts, title = record
    done = f"{issuer.name} recorded this of the learner: {verb_word(facts.verb)}."
    definition = statement.object.definition
    descriptions = (definition.description if definition else None) or {}
    results = _results(statement, facts)
    achievement: Json = {
        "id": facts.activity,
        "type": ["Achievement"],
        "name": title,
        "description": next(iter(descriptions.values()), title),
        "criteria": {"narrative": done},
    }
    subject: Json = {
        "type": ["AchievementSubject"],
        "identifier": _identifiers([statement.actor]),
        "achievement": achievement,
    }
    if results:
        achievement["resultDescription"], subject["result"] = map(list, zip(*results, strict=True))
    if facts.timestamp_us:
        subject["activityEndDate"] = format_time(facts.timestamp_us)
    evidence = {"id": UUID(bytes=facts.id).urn, "type": ["Evidence"], "name": "xAPI statement"}
    credential = _credential("OpenBadgeCredential", [_OPEN_BADGES], title, issuer)
    return credential | {"credentialSubject": subject, "evidence": [evidence]}


def transcript(records: Sequence[Attested], issuer: Issuer) -> Json:
    subject = {
        "type": ["ClrSubject"],
        "identifier": _identifiers([record.statement.actor for record in records]),
        "verifiableCredential": [badge(record, issuer) for record in records],
    }
    name = f"Transcript from {issuer.name}"
    credential = _credential("ClrCredential", [_CLR, _OPEN_BADGES], name, issuer)
    return credential | {"partial": True, "credentialSubject": subject}


def _credential(kind: str, contexts: list[str], name: str, issuer: Issuer) -> Json:
    return {
        "@context": [_CREDENTIALS, *contexts],
        "id": uuid4().urn,
        "type": ["VerifiableCredential", kind],
        "name": name,
        "issuer": {"id": issuer.id, "type": ["Profile"], "name": issuer.name},
        "validFrom": format_time(issuer.time_us),
    }


def _identifiers(actors: Sequence[Identity]) -> list[Json]:
    names = [("name", actor.name) for actor in actors if actor.name]
    ids = [
        ("emailAddress" if actor.mbox else "identifier", short_name(str(agent_key(actor))))
        for actor in actors
    ]
    return [
        {"type": "IdentityObject", "identityType": kind, "hashed": False, "identityHash": value}
        for kind, value in dict.fromkeys(names + ids)
    ]


def _results(statement: Statement, facts: Facts) -> list[tuple[Json, Json]]:
    """Each result, after the description that gives it its meaning."""
    outcomes: list[tuple[Json, Json]] = []
    if has_failed(facts) or is_achievement(facts):
        status = "Failed" if has_failed(facts) else "Completed"
        outcomes.append(({"name": "Outcome", "resultType": "Status"}, {"status": status}))
    if grade := _grade(statement, facts):
        outcomes.append((grade[0], {"value": grade[1]}))
    return [
        (
            {"id": (name := uuid4().urn), "type": ["ResultDescription"]} | description,
            {"type": ["Result"], "resultDescription": name} | result,
        )
        for description, result in outcomes
    ]
