"""Canvas's gradebook export: a row for each student, a column for each assignment."""

import re
from collections.abc import Iterator

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.importing.events import Recorder, is_nameless, no_learner, refuse_formula_error
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome, Skipped
from langedu.records.importing.scores import is_blank, number, points_score, read_score
from langedu.records.importing.tables import Layout, Table, header_key
from langedu.records.statements import Result

LAYOUT = Layout(
    "a Canvas gradebook",
    required={"learner": "id", "name": "student last_name", "section": "section"},
    optional={},
    shared=("name",),
)

_ASSIGNMENT = re.compile(r"(?s)(.*)[(\uff08](\d+)[)\uff09]")  # a total has no id
_TEST_STUDENT = ("studenttest", "teststudent")


def read(table: Table, options: ImportOptions) -> Iterator[Outcome]:
    assignments = {
        index: (f"assignment-{found[2]}", found[1].strip())
        for index, name in table.unused().items()
        if (found := _ASSIGNMENT.fullmatch(name))
    }
    name = table.columns["name"]
    maxima = [row for row in table.rows() if header_key(row[1][name]) == "pointspossible"]
    if not assignments or not maxima:
        raise InvalidError(
            "looks like a Canvas gradebook, but lacks its assignments or its Points Possible row: "
            "export it again"
        )
    maxima_line, possible = maxima[0]
    if "learner" in options.columns:
        _require_distinct_learners(table)
    recorder = Recorder(options.namespace)
    yield Notice(
        f"Learners are named by {table.header[table.columns['learner']]}. "
        f"{len(assignments)} assignments are taken, undated; other columns are left out."
    )
    for line, cells in table.rows():
        if line == maxima_line or (line < maxima_line and not cells[name]):
            continue
        if is_nameless(cells[table.columns["learner"]]) or header_key(cells[name]) in _TEST_STUDENT:
            yield no_learner(line)
            continue
        for index, (resource, title) in assignments.items():
            if cells[index].lower() in ("ex", "excused"):
                yield Skipped(line, "excused")
            elif not is_blank(cells[index]):
                try:
                    learner = table.fields(cells)["learner"]
                    result = _result(cells[index], number(possible[index]))
                    yield recorder.row(line, learner, "scored", resource, None, result, title)
                except FieldError as error:
                    yield table.rejected(line, error.within(title), cells)
    yield from recorder.notices


def _require_distinct_learners(table: Table) -> None:
    lines: dict[str, int] = {}
    for line, learner in table.column("learner"):
        if not is_nameless(learner) and (first := lines.setdefault(learner, line)) != line:
            raise InvalidError(
                f"lines {first} and {line} are both {learner!r}: give --column learner=ID"
            )


def _result(grade: str, possible: float | None) -> Result:
    refuse_formula_error(grade, "")
    if (points := number(grade)) is not None:
        return Result(points_score(points, possible))
    if grade.endswith("%"):
        return Result(read_score(grade, 100.0))
    if grade.lower() in ("complete", "incomplete"):
        return Result(completion=grade.lower() == "complete")
    return Result(response=grade)  # a letter grade, on a scale that the file does not give
