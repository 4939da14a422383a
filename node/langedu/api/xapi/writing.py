"""Storing statements, with their attachments."""

import asyncio
from collections.abc import Mapping, Sequence
from uuid import UUID

from aiohttp import hdrs, web

from langedu.api.http import json_response
from langedu.api.xapi.calls import Call
from langedu.errors import InvalidError
from langedu.records.attachments import JSON, attachments_of, check_attachments, unpack
from langedu.records.h5p import repair_h5p
from langedu.records.parsing import load_statement, parse_statement, parse_statements
from langedu.records.scopes import Scope
from langedu.records.statements import Statement
from langedu.store.store import Store


async def post(call: Call) -> web.Response:
    call.parameters.expect()
    node = call.caller.node
    with node.drafting.request():
        data, contents = await _read(call)
        if not contents and (
            drafts := await node.drafting.draft(data, call.caller.authority, call.version)
        ):
            await node.writer.record_drafts(drafts, whole=True)
            return json_response([draft.statement_id for draft in drafts])
        statements = parse_statements(data, call.version)
        await _store(call, statements, contents)
        return json_response([statement.id for statement in statements])


async def put(call: Call) -> web.Response:
    call.parameters.expect(["statementId"])
    wanted = call.parameters.uuid("statementId")
    data, contents = await _read(call)
    statement = parse_statement(data, call.version)
    statement.id = statement.id or call.parameters["statementId"]
    if statement.id.lower() != wanted:
        raise InvalidError("statementId: differs from the statement's id")
    await _store(call, [statement], contents)
    return web.Response(status=204)


async def _read(call: Call) -> tuple[bytes, dict[str, bytes]]:
    call.require(Scope.WRITE)
    data, contents = unpack(call.headers.get(hdrs.CONTENT_TYPE, JSON), await call.body())
    return repair_h5p(data) if call.caller.h5p else data, contents


async def _store(call: Call, statements: list[Statement], contents: Mapping[str, bytes]) -> None:
    check_attachments(statements, contents)
    node = call.caller.node
    recording = node.writer.record(statements, call.caller.authority, call.version, whole=True)
    if contents:
        # Queued together, the two share a transaction: no record is ever without its attachments.
        attaching = node.writer.commit(lambda: attach(node.store, statements, contents))
        await asyncio.gather(recording, attaching)
    else:
        await recording


def attach(store: Store, statements: Sequence[Statement], contents: Mapping[str, bytes]) -> None:
    """Go by what is stored, since a statement may have been refused, repeated or erased."""
    for sent in filter(attachments_of, statements):
        if sent.id and (found := store.queries.by_id(UUID(sent.id).bytes)):
            record_id = store.belongings.record_id(store.member, sent.id)
            sums = {each.sha2.lower() for each in attachments_of(load_statement(found.statement))}
            for sha2 in sums & contents.keys():
                store.belongings.attachments.put(record_id, sha2, contents[sha2])
