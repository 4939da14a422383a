"""Files as people save them: the clean file's records, or a message that names the option."""

import json
from datetime import date, time

import openpyxl
import pytest

from langedu.errors import InvalidError
from langedu.records.importing import Notice, Rejected, Skipped
from langedu.records.names import agent_key, short_name
from langedu.records.statements import Agent
from tests.records.samples import BOOK, SCHOOL, only, outcomes, records, statement

PARIS = {"timezone": "Europe/Paris"}
TIMED = "student,lesson,date,time\na,x,2024-03-29,09:00\n"
CANVAS = "Student,ID,Section,Lab (11)\nPoints Possible,,,10\nAnn,1,A,5\n"


def save(file, rows, formats=(), merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file)


def names(found):
    return [(each["actor"]["account"]["name"], short_name(each["object"]["id"])) for each in found]


def faults(found):
    return [(each.line, each.field) for each in only(Rejected, found)]


@pytest.mark.parametrize(
    ("header", "value", "number_format", "shown"),
    [
        ("Score %", 0.85, "0%", "85%"),
        ("Score", 0.575, "0.00%", "57.5%"),
        ("Score", 1, "0%", "100%"),
        ("Score", 85, '0"%"', "85%"),
        ("Date", date(2024, 3, 29), "[$-en-GH]dd/mm/yyyy", "2024-03-29"),
        ("Student ID", 42, "00000", "00042"),
    ],
)
def test_a_workbooks_cell_means_what_it_shows(file, header, value, number_format, shown):
    save(file, [["Pupil", "Lesson", header], ["a", "x", value]], {"C2": number_format})
    (record,) = records(file)
    assert [record] == records(file, f"Pupil,Lesson,{header}\na,x,{shown}")


def test_a_workbooks_percentage_beside_a_maximum_and_its_time_beside_a_date(file):
    header = ["Student", "Lesson", "Score", "Out of", "Date", "Time"]
    save(file, [header, ["a", "x", 0.85, 20, date(2024, 3, 29), time(9)]], {"C2": "0%"})
    (record,) = records(file, **PARIS)
    assert record["result"]["score"]["scaled"] == 0.85
    assert record["timestamp"] == "2024-03-29T08:00:00.000Z"


def test_merged_cells_count_in_each_of_their_rows(file):
    rows = [["Marks"], ["Student", "Lesson"], ["a", "x"], [None, "y"], ["b"], [None, "z"]]
    save(file, rows, merged=["A1:B1", "A3:A4", "B4:B5"])
    assert names(records(file)) == [("a", "x"), ("a", "y"), ("b", "y")]


def test_an_odd_time_cell_changes_no_other_row(file):
    found = outcomes(file, TIMED + "b,x,2024-03-29,-\nc,x,2024-03-29,late\n", **PARIS)
    assert faults(found) == [(4, "time")]
    timed, blank = records(file, **PARIS)
    assert [timed] == records(file, TIMED, **PARIS)
    assert blank["timestamp"] == "2024-03-28T23:00:00.000Z"


def test_time_spent_is_not_a_time_of_day(file):
    assert records(file, TIMED.replace("09:00", "45"))[0]["timestamp"].endswith("T00:00:00.000Z")
    with pytest.raises(InvalidError, match="--column time="):
        records(file, TIMED.replace("09:00", "9.00"), **PARIS)
    assert records(file, columns={"time": "time"}, **PARIS) == records(file, TIMED, **PARIS)


@pytest.mark.parametrize(
    ("written", "options", "utc"),
    [
        ("2024-03-29 09:00-10:00", PARIS, "08:00"),
        ("2024-03-29 09:00 \u2013 10:30", PARIS, "08:00"),
        ("2024-03-29T09:00-10:00", PARIS, "19:00"),
        ("2024-03-29 09:00:00-10:00", PARIS, "19:00"),
        ("2024-03-29 09:00-05:00", {"timezone": "-05:00"}, "14:00"),
        ("2024-03-29 09:00-05:00", PARIS, None),
        ("2024-03-29 09:00 (UTC)", PARIS, "09:00"),
        ("2024-03-29 09:00 (GMT+2)", PARIS, "07:00"),
        ("2024-03-29 09:00 (Tokyo time)", PARIS, None),
        ("Fri Mar 29 2024 09:00:00 GMT+0100 (Central European Standard Time)", {}, "08:00"),
        ("2024-03-29 09:00 CET", {}, "08:00"),
        ("2024-03-29 09:00 CST", {"timezone": "Asia/Shanghai"}, "01:00"),
        ("2024-03-29 09:00 CST", PARIS, None),
        ("29.03.2024 14.05", PARIS, "13:05"),
        ("29/03/2024 2pm", PARIS, "13:00"),
        ("29/03/2024 2.30 p.m.", PARIS, "13:30"),
        ("24-Mar-29 09:00Z", {"date_order": "ymd"}, "09:00"),
        ("29-Mar-24 09:00Z", {"date_order": "dmy"}, "09:00"),
    ],
)
def test_a_time_is_read_rightly_or_rejected(file, written, options, utc):
    found = records(file, f"student,lesson,date\na,x,{written}", **options)
    assert [each["timestamp"] for each in found] == ([f"2024-03-29T{utc}:00.000Z"] if utc else [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("student,lesson,date\na,x,24-Mar-05", "--date-order"),
        ("student,lesson,date\na,x,2024-03-29 09:00-10:00", "--timezone"),
        ("student,lesson,date\na,x,2024-03-29 09:00 IST", "--timezone"),
        ("student,lesson,score %\na,x,0.85", "--score-max"),
        ("student,lesson\nMüller,x\nIñaki,y\n".encode("cp1252"), "'Iñaki' with --encoding Win"),
        ("student,lesson\nJörg Müller,x\n".encode("mac_roman"), "Müller' with --encoding Mac"),
    ],
)
def test_doubt_names_the_option(file, content, message):
    with pytest.raises(InvalidError, match=message):
        outcomes(file, content)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Søren", "cp1252"), ("Małgorzata", "cp1250"), ("Мария", "cp1251")]
)
def test_an_encoding_with_a_clear_lead_is_taken(file, name, encoding):
    assert names(records(file, f"student,lesson\n{name},x\n".encode(encoding))) == [(name, "x")]


def test_words_for_nothing_are_not_names(file):
    found = outcomes(
        file, "student,lesson\nNULL,x\nN/A,x\n#N/A,x\na,#REF!\n#VALUE!,x\na,NULL\nNa,x"
    )
    assert [each.line for each in only(Skipped, found)] == [2, 3, 4]
    assert faults(found) == [(5, "resource"), (6, "learner"), (7, "resource")]
    assert names(records(file)) == [("Na", "x")]


def test_an_address_is_one_learner_in_any_letter_case(file):
    (record,) = records(file, "email,lesson\nAnn@School.org,x")
    assert [record] == records(file, "email,lesson\nann@school.org,x")
    assert agent_key(Agent(mbox="mailto:ANN@school.org")) == record["actor"]["mbox"]
    assert SCHOOL.agent("MAILTO:Ann@School.org") == Agent(mbox="mailto:ann@school.org")


@pytest.mark.parametrize("header", ["Grade/10.00", "Score (out of 10)", "Marks / 10"])
def test_a_header_may_give_the_maximum(file, header):
    (record,) = records(file, f"student,quiz,{header}\na,x,7")
    assert record["result"]["score"] == {"scaled": 0.7, "raw": 7, "min": 0, "max": 10}


def test_a_scale_of_one_is_told(file):
    found = outcomes(file, "student,lesson,points\na,x,1\nb,x,0")
    assert any("out of 1; if they are not, give --score-max" in n.text for n in only(Notice, found))


@pytest.mark.parametrize("separator", "\t,")
def test_a_cell_may_begin_with_a_quoted_word(file, separator):
    content = 'student|lesson|verb\n"a|b"|"Hamlet" act 1|\nc|x|\nd||\n'.replace("|", separator)
    assert names(records(file, content)) == [(f"a{separator}b", '"Hamlet" act 1'), ("c", "x")]
    assert faults(outcomes(file)) == [(4, "resource")]


def test_canvas_learners_by_name_unless_two_share_one(file):
    by_name = {"columns": {"learner": "Student"}}
    assert names(records(file, CANVAS, **by_name)) == [("Ann", "assignment-11")]
    with pytest.raises(InvalidError, match="lines 3 and 4 are both 'Ann'"):
        records(file, CANVAS + "Ann,2,A,6\n", **by_name)


def test_a_moodle_event_goes_to_the_pupil_and_the_module(file):
    events = {
        "Course activity completion updated": "updated the completion state for the course "
        "module with id '31' for the user with id '5'",
        "The submission has been graded.": "has graded the submission '7' for the user with id "
        "'5' for the assignment with course module id '32'",
        "Grading form viewed": "viewed the grading form for the user with id '5' for the "
        "assignment with course module id '32'",
        "Question manually graded": "manually graded the question with id '1' for the attempt "
        "with id '1' for the quiz with course module id '33'",
    }
    content = "Time,User full name,Event context,Event name,Description\n" + "".join(
        f"23/01/23 12:09,T,P,{name},The user with id '2' {text}.\n" for name, text in events.items()
    )
    found = records(file, content, **PARIS)
    assert names(found) == [("5", "module-31"), ("5", "module-32"), ("2", "module-32")]


def test_an_ip_address_deep_in_an_extension_is_dropped_and_is_no_part_of_an_id(file):
    log = "https://example.org/moodle_logstore_standard_log"
    extensions = {log: {"ip": "10.9.9.9", "zip": "75", "other": [{"lastip": "10.9.9.9"}]}}
    (record,) = records(file, json.dumps(statement(context={"extensions": extensions})))
    assert record["context"]["extensions"] == {log: {"zip": "75", "other": [{}]}}
    (kept,) = records(file, keep_ip_addresses=True)
    assert (kept["id"], kept["context"]["extensions"]) == (record["id"], extensions)


def test_a_rejection_names_the_key_at_fault(file):
    context = {"contextActivities": {"parent": [BOOK], "grouping": [BOOK, {"id": 5}]}}
    found = outcomes(file, json.dumps(statement(context=context)))
    assert faults(found) == [(1, "context.contextActivities.grouping[1].id")]
