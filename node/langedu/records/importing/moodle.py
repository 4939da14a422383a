"""Moodle's log report (Reports > Logs), downloaded in English."""

import re
from collections.abc import Iterator

from langedu.records.formats import FieldError
from langedu.records.importing.dates import DateColumn
from langedu.records.importing.events import Recorder, no_learner, read_rows
from langedu.records.importing.options import DateOrder, ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome, Skipped
from langedu.records.importing.tables import Layout, Table

LAYOUT = Layout(
    "a Moodle log report",
    required={
        "timestamp": "time",
        "name": "user_full_name",
        "context": "event_context",
        "event": "event_name",
        "description": "description",
    },
    optional={},
)

_USER = re.compile(r"user with (?:the )?id ['\"]?(\d+)")
_MODULE = re.compile(r"course module (?:with (?:the )?)?id ['\"]?(\d+)")
_COURSE = re.compile(r"course with (?:the )?id ['\"]?(\d+)")
_SESSION = re.compile(r"logged (?:in|out)")
_PARTICIPLE = re.compile(r"\b[a-z]+ed\b")
_DONE_TO_A_PUPIL = re.compile(r"\bgraded\b|completion updated")
_FRONT_PAGE = "1"


def read(table: Table, options: ImportOptions) -> Iterator[Outcome]:
    dates = DateColumn(table.column("timestamp"), options, (DateOrder.DMY, DateOrder.MDY))
    recorder = Recorder(options.namespace)

    def convert(line: int, row: dict[str, str]) -> Outcome:
        description = " ".join(row["description"].lower().split())
        user = _USER.search(description)
        if row["name"] in ("", "-") or (user and user[1] == "0"):
            return no_learner(line)
        if not user:
            raise FieldError("description", "gives no user id, and a full name may fit two people")
        verb, resource = _what(row["event"].lower(), description)
        learner = user[1]
        if resource != "site" and _DONE_TO_A_PUPIL.search(row["event"].lower()):
            others = _USER.findall(description, user.end())
            if not others and verb == "graded":
                return Skipped(line, "grading that gives no id of the pupil")
            learner = others[-1] if others else learner
        title = "" if resource == "site" else row["context"]
        moment = dates.microseconds(row["timestamp"])
        return recorder.row(line, learner, verb, resource, moment, title=title)

    yield Notice("Learners are named by Moodle user id. Full names and IP addresses are left out.")
    yield from dates.notices
    yield from read_rows(table, convert)


def _what(event: str, description: str) -> tuple[str, str]:
    """The verb and the resource. What happens outside a course's content is not learning."""
    if module := _MODULE.search(description):
        return (_PARTICIPLE.findall(event) or ["interacted"])[-1], f"module-{module[1]}"
    course = _COURSE.search(description)
    if course and course[1] != _FRONT_PAGE and event in ("course viewed", "course completed"):
        return event.removeprefix("course "), f"course-{course[1]}"
    session = _SESSION.search(event)
    return session[0] if session else "used site", "site"
