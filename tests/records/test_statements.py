import json
import re
import subprocess
import sys
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langedu.errors import InvalidError, TooLargeError
from langedu.records.facts import facts_of, title_of
from langedu.records.h5p import repair_h5p
from langedu.records.nesting import MAX_DEPTH, check_nesting
from langedu.records.parsing import (
    Version,
    load_statement,
    parse_agent,
    parse_statement,
    parse_statements,
)
from langedu.records.statements import VOIDED, Agent
from langedu.records.storing import complete, format_time, parse_time, same_statement, stamp
from tests.records.samples import ANN, BOB, BOOK, ID, VERB, encoded, statement

NOW = "2024-05-01T10:00:00.000000Z"
AUTHORITY = Agent(mbox="mailto:node@example.org")
REF = {"objectType": "StatementRef", "id": ID}
SUB = {"objectType": "SubStatement", **statement(actor=BOB)}
PAIR = {"objectType": "Group", "member": [ANN, BOB]}
COACH = {"objectType": "contextAgent", "agent": {"openid": "https://example.org/coach"}}
ATTACHMENT = {
    "usageType": "urn:x:y",
    "display": {"en": "essay"},
    "contentType": "text/plain; charset=utf-8",
    "length": 3,
    "sha2": "ab" * 32,
}
FULL = statement(
    id=ID,
    actor=PAIR,
    verb={**VERB, "display": {"zh-Hant-TW": "讀"}},
    object={**BOOK, "definition": {"name": {"en": "A book"}, "interactionType": "other"}},
    result={"score": {"raw": 3, "min": 1, "max": 9.0}, "success": False, "duration": "PT1.5S"},
    context={
        "registration": ID.upper(),
        "instructor": {"mbox_sha1sum": "A" * 40},
        "contextActivities": {"parent": [{"id": "course-v1:a+b"}]},
        "extensions": {"urn:x:y": [None, 10**30, 0.1, {"": "]]:"}]},
    },
    timestamp="2024-03-29T20:32:32.1234567+05:30",
    attachments=[ATTACHMENT],
)


def parsed(value, version=Version.V2):
    return parse_statement(encoded(value), version)


def stamped(value, version=Version.V1):
    return stored(parsed(value), version)


def stored(statement, version):
    completed = complete(statement, AUTHORITY, version)
    return stamp(completed, parse_time(NOW), has_timestamp=bool(statement.timestamp))


def test_a_statement_comes_back_as_sent():
    added = {"stored": NOW, "authority": {"mbox": AUTHORITY.mbox}, "version": "1.0.0"}
    assert json.loads(stamped(FULL)) == FULL | added


def test_the_store_fills_in_what_the_standard_asks():
    sent = statement(context={"contextActivities": {"parent": BOOK}})
    kept = json.loads(stamped(sent))
    assert uuid.UUID(kept["id"]).version == 4
    assert kept["timestamp"] == NOW
    assert kept["context"]["contextActivities"] == {"parent": [BOOK]}
    kept = json.loads(stamped(statement(timestamp="2023-05-04T12:00:00-05:00"), Version.V2))
    assert (kept["timestamp"], kept["version"]) == ("2023-05-04T17:00:00.000Z", "2.0.0")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"id": ID + "\n"}, "id"),
        ({"actor": {}}, "actor"),
        ({"actor": ANN | BOB}, "actor"),
        ({"actor": {**ANN, "name": None}}, "actor.name"),
        ({"actor": {**ANN, "member": []}}, "actor.member"),
        ({"actor": {"mbox": "ann@example.org"}}, "actor.mbox"),
        ({"actor": {"objectType": "Group", "member": [PAIR]}}, "actor.member[0]"),
        ({"verb": {"id": "read"}}, "verb.id"),
        ({"verb": {**VERB, "display": {"en_US": "read"}}}, "verb.display"),
        ({"verb": {"id": VOIDED}}, "object"),
        ({"object": ANN}, "object.mbox"),
        ({"object": {}}, "object.id"),
        ({"object": {**SUB, "id": ID}}, "object.id"),
        ({"object": {**SUB, "object": SUB}}, "object.object"),
        ({"object": {**BOOK, "definition": {"scale": []}}}, "object.definition.interactionType"),
        ({"object": REF, "context": {"platform": "web"}}, "context"),
        ({"result": {"score": {"scaled": 1.1}}}, "result.score.scaled"),
        ({"result": {"score": {"raw": 2, "max": 1}}}, "result.score.raw"),
        ({"result": {"score": {"raw": True}}}, "result.score.raw"),
        ({"result": {"duration": "P1W2D"}}, "result.duration"),
        ({"result": {"duration": "PT"}}, "result.duration"),
        ({"context": {"team": ANN}}, "context.team"),
        ({"context": {"extensions": {"key": 1}}}, "context.extensions"),
        ({"context": {"contextAgents": [COACH]}}, "context"),
        ({"timestamp": "2024-03-29"}, "timestamp"),
        ({"timestamp": "2024-03-29T10:00:00-00:00"}, "timestamp"),
        ({"timestamp": "9999-12-31T23:00:00-05:00"}, "timestamp"),
        ({"authority": PAIR | ANN}, "authority"),
        ({"version": "2.0.0"}, "version"),
        ({"attachments": [{**ATTACHMENT, "sha2": "ab"}]}, "attachments[0].sha2"),
    ],
)
def test_an_error_names_the_statement_and_the_field(change, field):
    with pytest.raises(InvalidError, match=rf"(?s)^statement 1 \({ID}.?\): {re.escape(field)}: "):
        parse_statements(encoded([statement(), statement(id=ID) | change]), Version.V1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (encoded([statement(id=ID), statement(id=ID.upper())]), "repeated"),
        (encoded(statement())[:-1] + b',"verb":{"id":"urn:a:b"}}', "verb: is given twice"),
        (encoded(statement()) + b"," + encoded(statement()), "trailing characters"),
        (b'{"id":"\xff"}', "UTF-8"),
        (b"", "not valid JSON"),
    ],
)
def test_a_bad_batch_is_refused(data, message):
    with pytest.raises(InvalidError, match=message):
        parse_statements(data, Version.V1)


def test_an_escaped_colon_is_not_taken_for_a_repeated_key():
    assert parse_agent(rb'{"mbox":"mailto\u003aa@example.org"}').mbox == "mailto:a@example.org"


def test_nesting_is_counted_outside_strings_only():
    check_nesting(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH)
    check_nesting(encoded(['\\"' + "[" * 500] + [[]] * 500))
    for deep in (b"[" * 65 + b"]" * 65, b'["]",' * 100, b'["\\\\",' * 100, b'["\\"]",' * 100):
        with pytest.raises(TooLargeError):
            check_nesting(deep)


def test_deep_input_does_not_crash_under_a_high_recursion_limit():
    code = (
        "import sys; sys.setrecursionlimit(10**7); from langedu.records.parsing import *;"
        """parse_statements(b'{"result":{"extensions":{"a:b":' + b'[' * 10**6, Version.V1)"""
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "TooLargeError" in done.stderr


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data())
def test_a_mangled_statement_is_refused_or_can_be_stored(data):
    sent = encoded(FULL)
    start = data.draw(st.integers(0, len(sent)))
    patch = data.draw(st.binary(max_size=2) | st.sampled_from([b"9" * 400, b"\\ud800", b"null"]))
    try:
        found = parse_statements(sent[:start] + patch + sent[start + 1 :], Version.V2)
    except InvalidError:
        return
    kept = load_statement(stored(found[0], Version.V2))
    assert same_statement(kept, found[0])
    assert len(facts_of(kept).id) == 16


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"timestamp": "2024-03-29T15:02:32.123Z"}, True),
        ({"actor": {**PAIR, "member": [BOB, {"mbox": "mailto:ann@EXAMPLE.org"}]}}, True),
        ({"verb": VERB, "object": {**BOOK, "objectType": "Activity"}}, True),
        ({"result": {**FULL["result"], "duration": "PT1.5049S"}}, True),
        ({"result": {**FULL["result"], "duration": "PT1.51S"}}, False),
        ({"timestamp": "2024-03-29T20:32:32.123Z"}, False),
        ({"actor": ANN}, False),
    ],
)
def test_comparison(change, same):
    assert same_statement(load_statement(stamped(FULL)), parsed(FULL | change)) is same


def test_a_resend_without_timestamp_is_the_same_but_true_is_not_one():
    one, true = (statement(result={"extensions": {"a:b": {"display": v}}}) for v in (1, True))
    assert same_statement(load_statement(stamped(one)), parsed(one))
    assert not same_statement(load_statement(stamped(one)), parsed(true))


@settings(derandomize=True)
@given(st.integers(-(10**15), 10**17))
def test_times_round_trip(microseconds):
    assert parse_time(format_time(microseconds)) == microseconds


def test_facts_of_a_group_activity():
    kept = load_statement(stamped(FULL))
    facts = facts_of(kept)
    assert facts.learners == facts.agents == ("https://example.org bob", ANN["mbox"])
    assert facts.related_agents == ("sha1:" + "a" * 40,)
    assert (facts.activity, facts.related_activities) == (BOOK["id"], ("course-v1:a+b",))
    assert (facts.score, facts.success, facts.completion) == (0.25, False, None)
    assert (facts.registration, facts.is_learning, title_of(kept)) == (ID, True, "A book")


def test_facts_of_other_objects():
    def facts(**fields):
        return facts_of(load_statement(stamped(statement(**fields))))

    planned = facts(object={**SUB, "context": {"contextAgents": [COACH]}})
    assert planned.agents == (ANN["mbox"],)
    assert planned.learners == ("https://example.org bob", ANN["mbox"])
    assert planned.related_agents == ("https://example.org bob", "https://example.org/coach")
    assert (planned.related_activities, planned.is_learning) == ((BOOK["id"],), False)
    voiding = facts(verb={"id": VOIDED}, object=REF)
    assert (voiding.voids, voiding.target) == (True, uuid.UUID(ID).bytes)
    assert not facts(verb={"id": "https://w3id.org/xapi/adl/verbs/logged-in"}).is_learning


def test_h5p_mistakes_are_repaired_and_nothing_else_is_touched():
    sent = statement(
        actor={"mbox": "ann@example.org"},
        object={**BOOK, "definition": {"interactionType": "compound"}},
        result={"score": {"min": 0, "max": 0, "raw": 0}, "completion": True},
    )
    assert json.loads(repair_h5p(encoded([sent]))) == [
        statement(
            object={**BOOK, "definition": {"interactionType": "other"}}, result={"completion": True}
        )
    ]
    for untouched in (encoded(FULL), b"{", b"[1]"):
        assert repair_h5p(untouched) is untouched
