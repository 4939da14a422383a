"""Imported records and the catalogue."""

from msgspec import Raw

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import InvalidError
from langedu.records.catalogue import Item
from langedu.records.parsing import parse_statement
from langedu.records.statements import Statement, Version
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.store.recorder import Outcome

_STAMP_BYTES = 1_024
"""More than storing adds to a statement: its stored time, authority and version."""

handlers = Handlers()


@handlers.of(Operations.import_statements)
async def import_statements(caller: Caller, statements: list[Raw]) -> models.Imported:
    node = caller.node
    valid: dict[int, Statement] = {}
    refused, ids = [], set()
    for index, raw in enumerate(statements):
        try:
            node.chain.recorder.check_size(len(raw) + _STAMP_BYTES, "the statement")
            # xAPI 2.0 allows all that 1.0.3 does.
            statement = parse_statement(bytes(raw), Version.V2)
            if statement.id and statement.id.lower() in ids:
                raise InvalidError("id: is repeated in this request")
        except InvalidError as error:
            refused.append(models.Refusal(index, str(error)))
        else:
            valid[index] = statement
            ids.add(statement.id and statement.id.lower())
    # Stored as 1.0.3 stores them, which leaves their timestamps as written.
    outcomes = await node.writer.record(
        list(valid.values()), caller.authority, Version.V1, whole=False
    )
    refused += [
        models.Refusal(index, f"id: another statement has the id {statement.id}", conflict=True)
        for (index, statement), outcome in zip(valid.items(), outcomes, strict=True)
        if outcome is Outcome.CONFLICTING
    ]
    count = outcomes.count
    return models.Imported(
        count(Outcome.STORED), count(Outcome.REPEATED), count(Outcome.ERASED), refused
    )


@handlers.of(Operations.publish)
async def publish(caller: Caller, items: list[Item]) -> models.Published:
    stored = await caller.node.writer.publish(items)
    return models.Published(stored, skipped=len(items) - stored)
