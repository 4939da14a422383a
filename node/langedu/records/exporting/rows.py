"""A record as a table's row: what a person reads at a glance, and then the whole statement."""

from datetime import datetime
from typing import NamedTuple

from langedu.records.facts import facts_of, title_of
from langedu.records.names import short_name, source_of
from langedu.records.parsing import load_statement
from langedu.records.times import datetime_of


class Row(NamedTuple):
    id: str
    learner: str
    verb: str
    resource: str | None
    title: str | None
    timestamp: datetime | None
    score: float | None
    success: bool | None
    completion: bool | None
    voids: str | None
    source: str
    recorded_by: str
    xapi_statement: str


def row_of(member: str, data: bytes) -> Row:
    statement = load_statement(data)
    facts = facts_of(statement)
    return Row(
        id=str(statement.id),
        learner=" | ".join(map(short_name, facts.learners)),
        verb=next(iter((statement.verb.display or {}).values()), facts.verb),
        resource=facts.activity and short_name(facts.activity),
        title=title_of(statement),
        timestamp=datetime_of(facts.timestamp_us) if facts.timestamp_us else None,
        score=facts.score,
        success=facts.success,
        completion=facts.completion,
        voids=str(statement.object.id) if facts.voids else None,
        source=next(map(source_of, facts.learners), ""),
        recorded_by=member,
        xapi_statement=data.strip().decode(),
    )
