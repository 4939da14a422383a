import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
import zstandard

from langedu.errors import InvalidError
from langedu.records.facts import facts_of
from langedu.records.importing import Rejected, Row, Skipped, documents, with_new_id
from langedu.records.names import UNDATED, short_name
from langedu.records.parsing import Version, parse_statement
from tests.records.samples import BOB, BOOK, ID, only, outcomes, records, statement

PAIR = [statement(id=ID, timestamp="2024-03-29T10:00:00+02:00"), statement(actor=BOB)]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def summary(found):
    facts = [facts_of(parse_statement(row.statement, Version.V2)) for row in only(Row, found)]
    return [
        (short_name(each.learners[0]), short_name(each.activity), each.score, each.is_learning)
        for each in facts
    ]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PAIR),
        json.dumps(PAIR, indent=2, sort_keys=True),
        json.dumps({"statements": PAIR, "more": ""}),
        json.dumps({"more": "/next", "statements": PAIR, "total": 2}, indent=1),
        "\n".join(json.dumps(each, indent=1) for each in PAIR),
    ],
)
def test_every_wrapping_gives_the_same_records(file, content, monkeypatch):
    first, second = expected = records(file, lines(*PAIR))
    assert (first, second["timestamp"]) == (PAIR[0], UNDATED)
    assert records(file, content) == expected
    monkeypatch.setattr(documents, "HEAD_SIZE", 7)
    assert records(file, content) == expected


def test_a_bad_statement_is_named_by_line(file):
    found = outcomes(file, '{"cut\n' + lines(statement(verb={"id": "x"}), *PAIR) + "[" * 999)
    assert [(each.line, each.field) for each in only(Rejected, found)] == [
        (1, ""),
        (2, "verb.id"),
        (5, ""),
    ]
    assert len(only(Row, found)) == 2
    assert only(Rejected, outcomes(file, f"[\n{json.dumps(PAIR[0])},\n\n{{}}]"))[0].line == 4


@pytest.mark.parametrize("cut", [1, 20])
def test_an_array_cut_short_is_refused(file, cut):
    with pytest.raises(InvalidError, match="cut short"):
        outcomes(file, json.dumps(PAIR, indent=1)[:-cut])


def test_an_id_that_carries_two_statements(file):
    other = statement(id=ID, actor=BOB, timestamp=UNDATED)
    found = outcomes(file, lines(PAIR[0], PAIR[0], other, other))
    assert [each.line for each in only(Skipped, found)] == [2]
    assert "line 1: give --new-ids" in only(Rejected, found)[0].reason
    assert [each["id"] for each in records(file, new_ids=True)] == [ID] * 3
    assert json.loads(with_new_id(json.dumps(other).encode()))["id"] != ID


def test_ip_addresses_are_dropped(file):
    extensions = {"http://id.tincanapi.com/extension/ip-address": "10.0.0.1"}
    content = lines(statement(context={"extensions": extensions}))
    assert "10.0.0.1" not in str(records(file, content))
    assert "10.0.0.1" in str(records(file, content, keep_ip_addresses=True))


def test_a_caliper_grade_belongs_to_the_learner(file):
    grade = {
        "type": "GradeEvent",
        "actor": {"id": "https://example.org/grader", "type": "SoftwareApplication"},
        "action": "Graded",
        "object": {"id": "urn:x:1", "type": "Attempt", "assignee": "urn:x:ann", "assignable": BOOK},
        "generated": {"type": "Score", "scoreGiven": 3, "maxScore": 4},
        "eventTime": "2024-03-29T10:00:00.000Z",
    }
    envelope = {"data": [grade, {"type": "Person"}, {**grade, "action": "TimedOut"}]}
    found = outcomes(file, lines(envelope))
    assert summary(found) == [("urn:x:ann", BOOK["id"], 0.75, True)]
    assert len(only(Skipped, found)) == 2


def test_a_moodle_log(file):
    content = """Time,User full name,Event context,Event name,Description,IP address
"23/01/23, 12:09",Ann A,Quiz: Verbs,Course module viewed,The user with id '7' viewed the \
'quiz' activity with course module id '31'.,10.0.0.1
"23/01/23, 12:08",Ann A,System,User has logged in,The user with id '7' has logged in.,10.0.0.1
"23/01/23, 12:07",-,Front page,Course viewed,The user with id '0' viewed a course.,10.0.0.1
"""
    found = outcomes(file, content, timezone="Europe/Rome")
    assert summary(found) == [("7", "module-31", None, True), ("7", "site", None, False)]
    assert "2023-01-23T11:09" in str(found)
    assert "10.0.0.1" not in str(found)
    assert len(only(Skipped, found)) == 1


def test_a_canvas_gradebook_gives_assignments_and_no_totals(file):
    content = """Student,ID,SIS User ID,Section,Lab (11),Essay (12),Final Score
,,,,Manual Posting,,
    Points Possible,,,,10.00,20.00,(read only)
"A, Ann",1,S1,A,12.00,5.00,95.3
"B, Bob",2,S2,A,EX,,0
"Student, Test",3,,A,1,1,1
"""
    assert summary(outcomes(file, content, columns={"learner": "SIS User ID"})) == [
        ("S1", "assignment-11", 1.0, True),
        ("S1", "assignment-12", 0.25, True),
    ]


def test_an_anki_collection_package_and_log_agree(file, tmp_path):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            """CREATE TABLE revlog (id, cid, ease, time); CREATE TABLE cards (id, nid);
            CREATE TABLE notes (id, sfld); INSERT INTO revlog VALUES
            (1711706400000, 5, 1, 2500), (1711706460000, 5, 3, 900), (1711706470000, 5, 0, 0)"""
        )
    with pytest.raises(InvalidError, match="--learner"):
        records(file)
    assert summary(outcomes(file, learner="Ann")) == [("Ann", "5", 0, True), ("Ann", "5", 1, True)]
    expected = records(file, learner="Ann")
    with zipfile.ZipFile(tmp_path / "deck", "w") as package:
        package.writestr("collection.anki2", "stub")
        package.writestr("collection.anki21b", zstandard.compress(file.read_bytes()))
    assert records(tmp_path / "deck", learner="Ann") == expected
    log = """card_id,review_rating,review_time,review_duration
5,1,2024-03-29T10:00:00Z,"2,500"
5,3,1711706460000,900
"""
    assert records(tmp_path / "log", log, learner="Ann") == expected


@pytest.mark.parametrize(
    ("name", "options", "rows", "rejected"),
    [
        ("xapi/moodle.jsonl", {}, 190, 0),
        ("xapi/h5p.jsonl", {}, 8, 0),
        ("xapi/openedx.jsonl", {"new_ids": True}, 45, 27),
        ("xapi/spec-examples.jsonl", {}, 11, 2),
        ("exports/caliper.jsonl", {"new_ids": True}, 39, 1),
        ("exports/canvas-gradebook.csv", {}, 12, 0),
        ("exports/moodle-log.csv", {"timezone": "UTC"}, 7, 0),
        ("exports/collection.anki2", {"learner": "Ann"}, 6, 0),
        ("exports/anki-review-log.csv", {"learner": "Ann"}, 12_580, 0),
        ("learning/mars_en/activities.csv.gz", {}, 25_567, 0),
    ],
)
def test_real_files(shared_data, name, options, rows, rejected):
    found = outcomes(shared_data / name, **options)
    ids = {parse_statement(row.statement, Version.V2).id for row in only(Row, found)}
    assert (len(ids), len(only(Rejected, found))) == (rows, rejected)
