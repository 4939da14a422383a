"""A table with a row for each thing that a learner did."""

from collections.abc import Iterator

from msgspec import UNSET

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.importing.dates import DateColumn
from langedu.records.importing.events import Recorder, no_learner, read_rows
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome
from langedu.records.importing.scores import is_blank, number, read_score, require_scale
from langedu.records.importing.tables import Layout, Table, header_key
from langedu.records.statements import Result

RESOURCE_HEADERS = """resource resource_id item_id item activity_id activity object_id object
    content_id content lesson_id lesson exercise_id exercise problem_id problem question_id
    video_id video assignment_id assignment quiz_id quiz skill_id skill module_id module
    course_id course resource_name activity_name"""
_LEARNER_HEADERS = """learner learner_id student_id user_id pupil_id student user pupil actor
    username email email_address learner_name student_name"""

LAYOUT = Layout(
    "a table of learning activities",
    required={"resource": RESOURCE_HEADERS},
    optional={
        "learner": _LEARNER_HEADERS,
        "timestamp": """timestamp datetime date event_time time_stamp created_at completed_at
            submitted_at when time""",
        "time": "time time_of_day",
        "verb": "verb action event event_type",
        "score": """score grade mark marks points correct score_percent grade_percent percent
            percentage""",
        "max": "max max_score score_max max_points points_possible out_of",
        "title": "title resource_title resource_name activity_name",
    },
)
_SUCCESS = {"passed": True, "failed": False}


def read(table: Table, options: ImportOptions) -> Iterator[Outcome]:
    columns = table.columns
    if ("learner" in columns) == (options.learner is not None):
        raise InvalidError(
            "has a learner column: leave out --learner"
            if options.learner
            else f"has no learner column among {', '.join(table.header)[:300]!r}: "
            "give --column learner=HEADER, or --learner NAME if all rows are one learner's"
        )
    if "time" in columns and not all(":" in text for _, text in table.column("time")):
        del columns["time"]  # time spent, not time of day
    dates = DateColumn(_moments(table), options)
    maximum = _maximum(table, options)
    sole_learner = options.learner and options.sole_learner("the table")
    recorder = Recorder(options.namespace)

    def convert(line: int, row: dict[str, str]) -> Outcome:
        learner = sole_learner or row["learner"]
        if learner in ("", "-"):
            return no_learner(line)
        moment = _moment(row.get("timestamp", ""), row.get("time"))
        verb = "experienced" if row.get("verb", "") in ("", "-") else row["verb"]
        return recorder.row(
            line,
            learner,
            verb,
            row["resource"],
            dates.microseconds(moment) if moment else None,
            _result(row, verb, maximum),
            row.get("title", ""),
        )

    used = ", ".join(f"{field}={table.header[index]}" for field, index in columns.items())
    yield Notice(f"Columns: {used}.")
    if unused := table.unused():
        yield Notice(f"Columns left out: {', '.join(unused.values())}.")
    if "timestamp" not in columns:
        yield Notice("No timestamp column: the records are undated, and keep the file's order.")
    yield from dates.notices
    yield from read_rows(table, convert)
    yield from recorder.notices


def _moment(day: str, clock: str | None) -> str:
    if is_blank(day):
        return ""
    # A workbook's date cell comes with a midnight of its own.
    day = day.removesuffix(" 00:00:00") if clock else day
    return f"{day} {clock}" if clock and ":" not in day else day


def _moments(table: Table) -> Iterator[tuple[int, str]]:
    day, clock = table.columns.get("timestamp"), table.columns.get("time")
    for line, cells in table.rows():  # with or without dates, so that damage shows before any row
        if day is not None:
            yield line, _moment(cells[day], None if clock is None else cells[clock])


def _maximum(table: Table, options: ImportOptions) -> float | None:
    """What scores are out of, where their own row does not say."""
    if options.score_max or "score" not in table.columns or "max" in table.columns:
        return options.score_max
    if "percent" in header_key(table.header[table.columns["score"]]):
        return 100.0
    require_scale(table.column("score"))
    return 1.0


def _result(row: dict[str, str], verb: str, maximum: float | None) -> Result | None:
    success = _SUCCESS.get(verb.lower(), UNSET)
    if is_blank(score := row.get("score", "")):
        return None if success is UNSET else Result(success=success)
    if not is_blank(stated := row.get("max", "")):
        maximum = number(stated)
    if not maximum:
        raise FieldError("max", f"{stated[:40]!r} is not a number above 0")
    return Result(read_score(score, float(maximum)), success)
