import gzip
from datetime import datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from langedu.errors import InvalidError, TooLargeError
from langedu.records.importing import ImportOptions, Rejected, Row, Skipped, files, read_records
from langedu.records.names import UNDATED
from langedu.records.parsing import Version, parse_statement
from tests.records.samples import SCHOOL, only, outcomes, records

CLEAN = """learner,resource,timestamp,verb,score
Zoë,Leçon de français,2024-03-29T10:00:00Z,answered,0.5
Zoë,Leçon de français,2024-03-29T10:00:00Z,answered,0.5
José,510,2024-04-01T15:30:00Z,viewed,
"""
HEADER = "learner,resource,timestamp\n"


def test_ids_never_change(file):
    assert (
        records(file, "learner,resource,score\nL1,510,1\n")[0]["id"]
        == "fcc2ddef-36c1-5fbd-9069-489068d5e802"
    )


def test_identical_rows_are_separate_and_a_longer_export_adds_only_its_own(file):
    ids = {each["id"] for each in records(file, CLEAN)}
    longer = CLEAN.replace("score\n", "score\nL9,1,,,\n") + CLEAN.splitlines()[1]
    more = {each["id"] for each in records(file, longer)}
    assert (len(ids), len(more)) == (3, 5)
    assert ids < more


@pytest.mark.parametrize(
    "respelled",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", " , ").replace("\n", "\n,,\n\n"),
        CLEAN.replace("answered", "ANSWERED").replace("510", "510.0").replace("ë", "e\u0308"),
        CLEAN.replace("learner,resource,timestamp", "Student ID,Item,Date"),
        CLEAN.replace("2024-03-29T10:00:00Z", "29/03/2024 11:00 +01:00"),
        CLEAN.replace("2024-03-29T10:00:00Z", "1711706400"),
        CLEAN.replace("2024-04-01T15:30:00Z", '"Mon, April 1st 2024, 3:30 PM UTC"'),
        f"Course,French\n\n{CLEAN}Total,,,,7\n",
    ],
)
def test_a_respelled_copy_gives_the_same_records(file, respelled):
    assert records(file, respelled) == records(file, CLEAN)


def test_a_plus_sign_is_not_taken_for_utf_7(file):
    (record,) = records(file, "learner,resource\nL1,course-v1:A+AOkA6QDp-B+MEIwRDBG-\n")
    assert record["object"]["id"] == "course-v1:A+AOkA6QDp-B+MEIwRDBG-"


def test_a_workbook_gives_the_same_records(file):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for name in ("Term 1", "Term 2"):
        sheet = book.create_sheet(name)
        sheet.append(["learner", "resource", "timestamp", "verb"])
        sheet.append(["José", 510, datetime.fromisoformat("2024-04-01 17:30"), "viewed"])
    book.save(file)
    with pytest.raises(InvalidError, match="--sheet"):
        records(file)
    assert records(file, sheet="Term 2", timezone="Europe/Paris") == records(file, CLEAN)[2:]


@pytest.mark.parametrize(
    ("content", "option", "value", "expected"),
    [
        (HEADER + "a,1,01/02/2024 10:00Z", "date_order", "mdy", "2024-01-02T10:00:00.000Z"),
        (HEADER + "a,1,29/03/24", "date_order", "dmy", "2024-03-29T00:00:00.000Z"),
        (HEADER + "a,1,2024-07-01 10:00", "timezone", "Europe/Paris", "2024-07-01T08:00:00.000Z"),
        (HEADER + "a,1,45380.5", "timezone", "+08:00", "2024-03-29T04:00:00.000Z"),
        ("user,item,date,time\na,1,29 Mar 2024,12:05 am", "timezone", "UTC", "29T00:05:00.000Z"),
        ("learner,resource,score\na,1,1\na,1,8", "score_max", 10, "'scaled': 0.1"),
        ("resource\n1", "learner", "Ann", "'name': 'Ann'"),
        ("learner,Stoff\na,1", "columns", {"resource": "stoff"}, SCHOOL.resource("1")),
    ],
)
def test_doubt_names_the_option_before_any_row(file, content, option, value, expected):
    file.write_text(content)
    with pytest.raises(InvalidError, match="--" + option.replace("_", "-").removesuffix("s")):
        for outcome in read_records(file, ImportOptions(SCHOOL)):
            assert not isinstance(outcome, Row)
    assert expected in str(records(file, **{option: value})[0])


def test_one_date_settles_the_order_of_all(file):
    first, _ = records(file, HEADER + "a,1,01/02/2024\na,1,01/13/2024")
    assert first["timestamp"] == "2024-01-02T00:00:00.000Z"


@pytest.mark.parametrize("score", ["0.8", "80%", "80 %", "8/10", '"0,8"'])
def test_scores_that_state_their_scale(file, score):
    (record,) = records(file, f"learner,resource,score\na,1,{score}")
    assert (record["result"]["score"]["scaled"], record["timestamp"]) == (0.8, UNDATED)


def test_a_column_can_be_left_out(file):
    assert "result" not in records(file, "learner,resource,grade\na,1,7", columns={"score": ""})[0]


def test_bad_rows_are_named_and_the_rest_are_kept(file):
    rows = ['a,1,,,"two\nlines"', "a,,,,", "a,1,2024-02-30,,", "a,1,,x,10.0.0.1", "a,1,,0,5,6"]
    rows += ["1.23E+11,1,,,", ",1,,,", "a,2"]
    found = outcomes(file, "learner,resource,timestamp,score,IP\n" + "\n".join(rows))
    faults = [(each.line, each.field) for each in only(Rejected, found)]
    assert faults == [(4, "resource"), (5, "timestamp"), (6, "score"), (7, ""), (8, "learner")]
    assert only(Rejected, found)[2].raw == "a,1,,x,"
    assert [each.line for each in only(Skipped, found)] == [9]
    assert [each.line for each in only(Row, found)] == [2, 10]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (HEADER + 'a,1,\na,"2,\na,3,\n', "line 3 has a stray quote"),
        ("learner,resource,Resource\na,1,2", "two columns"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04junk", "damaged"),
    ],
)
def test_a_damaged_file_is_refused(file, content, message):
    with pytest.raises(InvalidError, match=message):
        outcomes(file, content)


def test_bombs_and_endless_lines_are_refused(file, monkeypatch):
    with pytest.raises(TooLargeError, match="line 2"):
        outcomes(file, HEADER + "a" * files.MAX_LINE)
    monkeypatch.setattr(files, "ALWAYS_ALLOWED", 1000)
    with pytest.raises(TooLargeError, match="unpack"):
        outcomes(file, gzip.compress(HEADER.encode() + b"\n" * 10**6))


CELL = st.text('0123456789/-.,:% TZ+aEpm"é\t\n\0²', max_size=14) | st.sampled_from(
    ["1", "2024-03-29 10:00+99", "0001-01-01T00:00:00+05:00", "mailto:a@b", "voided", "1e99"]
)


@settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.lists(CELL | st.just(""), min_size=5, max_size=5), max_size=4))
def test_any_table_gives_valid_statements_or_a_clear_error(file, rows):
    content = "learner;resource;timestamp;verb;score\n" + "\n".join(map(";".join, rows))
    try:
        found = outcomes(file, content, timezone="UTC", date_order="dmy", score_max=100)
    except InvalidError:
        return
    assert all(parse_statement(row.statement, Version.V1).id for row in only(Row, found))
