"""A table with a row for each thing that a learner did."""

from collections.abc import Iterator

from msgspec import UNSET

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.importing.dates import DateColumn, is_clock
from langedu.records.importing.events import Recorder, is_nameless, no_learner, read_rows
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome
from langedu.records.importing.scores import implied_maximum, is_blank, number, read_score
from langedu.records.importing.tables import Layout, Table, header_key, split_scale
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
    if "time" in columns and "time" not in options.columns and not _has_clock_times(table):
        del columns["time"]  # time spent, not time of day
    dates = DateColumn(_moments(table), options)
    stated = options.score_max or _header_maximum(table)
    implied = None if stated or "max" in columns else _implied_maximum(table)
    maximum = stated or implied or (None if "max" in columns else 1.0)
    sole_learner = options.learner and options.sole_learner("the table")
    recorder = Recorder(options.namespace)

    def convert(line: int, row: dict[str, str]) -> Outcome:
        learner = sole_learner or row["learner"]
        if is_nameless(learner):
            return no_learner(line)
        if not is_blank(clock := row.get("time", "")) and not is_clock(clock):
            raise FieldError("time", f"{clock[:40]!r} is not a time of day such as 14:05")
        moment = _moment(row.get("timestamp", ""), clock)
        verb = "experienced" if is_nameless(row.get("verb", "")) else row["verb"]
        return recorder.row(
            line,
            learner,
            verb,
            row["resource"],
            dates.microseconds(moment) if moment else None,
            _result(row, verb, maximum),
            "" if is_nameless(title := row.get("title", "")) else title,
        )

    used = ", ".join(f"{field}={table.header[index]}" for field, index in columns.items())
    yield Notice(f"Columns: {used}.")
    if unused := table.unused():
        yield Notice(f"Columns left out: {', '.join(unused.values())}.")
    if "timestamp" not in columns:
        yield Notice("No timestamp column: the records are undated, and keep the file's order.")
    if implied == 1:
        yield Notice("Scores are read as out of 1; if they are not, give --score-max.")
    yield from dates.notices
    yield from read_rows(table, convert)
    yield from recorder.notices


def _moment(day: str, clock: str) -> str:
    if is_blank(day):
        return ""
    if is_blank(clock):
        return day
    day = day.removesuffix(" 00:00:00")  # which a database or a workbook may add to a date
    return day if ":" in day else f"{day} {clock}"


def _moments(table: Table) -> Iterator[tuple[int, str]]:
    day, clock = table.columns.get("timestamp"), table.columns.get("time")
    for line, cells in table.rows():  # with or without dates, so that damage shows before any row
        if day is not None:
            yield line, _moment(cells[day], "" if clock is None else cells[clock])


def _has_clock_times(table: Table) -> bool:
    doubt = ""
    for line, text in table.column("time"):
        if is_clock(text):
            if ":" in text or "m" in text.lower():  # unlike 14.05 or 1h30
                return True
            doubt = doubt or f"line {line}: {text} may be a time of day, or time spent"
    if doubt:
        header = table.header[table.columns["time"]]
        raise InvalidError(f'{doubt}: give --column "time={header}", or else --column time=')
    return False


def _score_header(table: Table) -> str:
    return table.header[table.columns["score"]] if "score" in table.columns else ""


def _header_maximum(table: Table) -> float | None:
    return number(split_scale(_score_header(table))[1])


def _implied_maximum(table: Table) -> float | None:
    in_percent = "percent" in header_key(_score_header(table))
    return implied_maximum(table.column("score"), in_percent=in_percent)


def _result(row: dict[str, str], verb: str, maximum: float | None) -> Result | None:
    success = _SUCCESS.get(verb.lower(), UNSET)
    if is_blank(score := row.get("score", "")):
        return None if success is UNSET else Result(success=success)
    if not is_blank(stated := row.get("max", "")):
        maximum = number(stated)
    if not maximum:
        raise FieldError("max", f"{stated[:40]!r} is not a number above 0")
    return Result(read_score(score, float(maximum)), success)
