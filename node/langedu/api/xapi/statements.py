"""The statements resource."""

from urllib.parse import urlencode
from uuid import UUID

import msgspec
from aiohttp import web

from langedu.api.callers import GATE, Caller
from langedu.api.http import json_response, read_body
from langedu.errors import ForbiddenError, InvalidError, NotFoundError
from langedu.records import formats
from langedu.records.names import agent_key
from langedu.records.parsing import parse_agent, parse_statement, parse_statements
from langedu.records.statements import Version
from langedu.records.times import parse_time
from langedu.sdk.operation import Who
from langedu.store.queries import END_OF_TIME, Filter

PAGE = 500

routes = web.RouteTableDef()


async def _caller(request: web.Request) -> Caller:
    caller = await request.config_dict[GATE].admit(request)
    if caller.who is Who.GUARDIAN:
        raise ForbiddenError("a guardian reads records through /api")
    return caller


@routes.post("/xapi/statements")
async def post(request: web.Request) -> web.Response:
    caller = await _caller(request)
    statements = parse_statements(await read_body(request), Version.V1)
    await caller.node.writer.record(statements, caller.authority, Version.V1, whole=True)
    return json_response([statement.id for statement in statements])


@routes.put("/xapi/statements")
async def put(request: web.Request) -> web.Response:
    caller = await _caller(request)
    statement = parse_statement(await read_body(request), Version.V1)
    formats.UUID.check(wanted := request.query.get("statementId", ""), "statementId")
    if (statement.id or wanted).lower() != wanted.lower():
        raise InvalidError("statementId differs from the statement's id")
    statement.id = statement.id or wanted
    await caller.node.writer.record([statement], caller.authority, Version.V1, whole=True)
    return web.Response(status=204)


@routes.get("/xapi/statements")
async def get(request: web.Request) -> web.Response:
    queries, query = (await _caller(request)).node.store.queries, request.query
    if "statementId" in query:
        formats.UUID.check(query["statementId"], "statementId")
        found = queries.by_id(UUID(query["statementId"]).bytes, voided=False)
        if found is None:
            raise NotFoundError("there is no such statement")
        return json_response(found.statement)
    ascending = query.get("ascending") == "true"
    after = parse_time(query["since"]) if "since" in query else 0
    through = parse_time(query["until"]) if "until" in query else END_OF_TIME
    if "cursor" in query:
        cursor = int(query["cursor"])
        after, through = (cursor, through) if ascending else (after, cursor - 1)
    limit = min(int(query.get("limit", 0)) or PAGE, PAGE)
    wanted = Filter(
        agent=agent_key(parse_agent(query["agent"])) if "agent" in query else None,
        activity=query.get("activity"),
        verb=query.get("verb"),
        after=after,
        through=through,
        ascending=ascending,
    )
    sequences = queries.search(wanted, limit + 1)
    more = ""
    if len(sequences) > limit:
        more = f"{request.path}?{urlencode({**query, 'cursor': sequences[limit - 1]})}"
    statements = [msgspec.Raw(found.statement) for found in queries.open(sequences[:limit])]
    return json_response({"statements": statements, "more": more})
