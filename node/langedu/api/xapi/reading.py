"""Fetching statements: one by its id, or a page of those that pass the filters."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import urlencode
from uuid import UUID

import msgspec
from aiohttp import hdrs, web

from langedu.api.http import json_response
from langedu.api.xapi.calls import Call, dated
from langedu.api.xapi.descriptions import Definitions
from langedu.api.xapi.parameters import Parameters
from langedu.errors import InvalidError, NotFoundError
from langedu.records.attachments import attachments_of, pack
from langedu.records.names import agent_key
from langedu.records.parsing import load_statement
from langedu.records.rendering import Languages, make_canonical, reduce_to_ids
from langedu.records.scopes import Scope
from langedu.records.statements import Attachment
from langedu.records.times import format_time
from langedu.store.queries import END_OF_TIME, Filter, Found

PAGE = 500
PAGE_BYTES = 4 * 2**20
"""A page ends with the statement that takes it past this, attachments included."""

_OPENED_AT_ONCE = 128
_PRESENTATION = ("format", "attachments")
_OF_A_SEARCH = (
    *("agent", "verb", "activity", "registration", "related_agents", "related_activities"),
    *("since", "until", "limit", "ascending", *_PRESENTATION),
)


class _Page:
    """The statements of an answer in the format asked for, and their attachments if wanted."""

    def __init__(self, call: Call) -> None:
        self._store = call.caller.node.store
        self._format = call.parameters.get("format", "exact")
        self._with_attachments = call.parameters.flag("attachments")
        if self._format == "canonical":
            self._definitions: Definitions | None = Definitions(call.caller)
            self._languages = Languages(call.headers.get(hdrs.ACCEPT_LANGUAGE, ""))
        elif self._format in ("exact", "ids"):
            self._definitions = None
        else:
            raise InvalidError("format: must be ids, exact or canonical")
        self._contents: dict[str, tuple[Attachment, bytes]] = {}
        self._size = 0
        self.statements: list[bytes] = []

    def is_full(self) -> bool:
        return self._size >= PAGE_BYTES or bool(self._definitions and self._definitions.is_spent())

    def add(self, stored: bytes) -> None:
        if self._with_attachments:
            self._add_attachments(stored)
        if self._format != "exact":
            statement = load_statement(stored)
            if self._definitions:
                make_canonical(statement, self._definitions.of, self._languages)
            else:
                reduce_to_ids(statement)
            stored = msgspec.json.encode(statement)
        self.statements.append(stored)
        self._size += len(stored)

    def _add_attachments(self, stored: bytes) -> None:
        statement, belongings = load_statement(stored), self._store.belongings
        for attachment in attachments_of(statement):
            if (sha2 := attachment.sha2.lower()) not in self._contents:
                record_id = belongings.record_id(self._store.member, str(statement.id))
                if (content := belongings.attachments.get(record_id, sha2)) is not None:
                    self._contents[sha2] = attachment, content
                    self._size += len(content)

    def respond(self, json: bytes) -> web.Response:
        if not self._with_attachments:
            return json_response(json)
        content_type, body = pack(json, self._contents.values())
        return web.Response(body=body, headers={"Content-Type": content_type})


async def get(call: Call) -> web.Response:
    call.require(Scope.READ, Scope.READ_MINE)
    for name in ("statementId", "voidedStatementId"):
        if name in call.parameters:
            return _one(call, name)
    return await _many(call)


def _one(call: Call, name: str) -> web.Response:
    call.parameters.expect([name], _PRESENTATION)
    page, wanted = _Page(call), UUID(call.parameters.uuid(name))
    voided = name == "voidedStatementId"
    found = call.caller.node.store.queries.by_id(wanted.bytes, voided=voided)
    if found is None or not (Scope.READ in call.caller.scopes or _is_own(call, found)):
        raise NotFoundError(f"there is no {'voided' if voided else 'standing'} statement {wanted}")
    page.add(found.statement)
    return dated(page.respond(page.statements[0]), found.sequence)


async def _many(call: Call) -> web.Response:
    parameters = call.parameters
    parameters.expect(optional=_OF_A_SEARCH)
    page, wanted = _Page(call), _filter(parameters)
    limit = min(parameters.count("limit") or PAGE, PAGE)
    more, last, newest = "", 0, 0
    async with aclosing(_matches(call, wanted, limit + 1)) as batches:
        async for batch in batches:
            for found in batch:
                if len(page.statements) == limit or page.is_full():
                    # No two statements have one stored time, so a time says where to go on.
                    bound = {"since": last} if wanted.ascending else {"until": last - 1}
                    onward = parameters | {name: format_time(at) for name, at in bound.items()}
                    more = f"/xapi/statements?{urlencode(onward)}"
                    break
                page.add(found.statement)
                last = found.sequence
                newest = max(newest, last)
            if more:
                break
    json = b'{"statements":[%b],"more":%b}' % (
        b",".join(page.statements),
        msgspec.json.encode(more),
    )
    return dated(page.respond(json), newest) if newest else page.respond(json)


def _filter(parameters: Parameters) -> Filter:
    return Filter(
        agent=parameters.agent_or_group(),
        activity=parameters.iri("activity"),
        verb=parameters.iri("verb"),
        registration=parameters.uuid("registration"),
        related_agents=parameters.flag("related_agents"),
        related_activities=parameters.flag("related_activities"),
        after=parameters.time("since", 0),
        through=parameters.time("until", END_OF_TIME),
        ascending=parameters.flag("ascending"),
    )


async def _matches(call: Call, wanted: Filter, step: int) -> AsyncGenerator[list[Found], None]:
    """All that the caller may read of what passes the filter, opened a few at a time."""
    queries, reads_all = call.caller.node.store.queries, Scope.READ in call.caller.scopes
    if not reads_all:
        step = PAGE
        if wanted.agent is None:
            wanted = replace(wanted, agent=agent_key(call.caller.authority), related_agents=True)
    while True:
        sequences = queries.search(wanted, step)
        for start in range(0, len(sequences), _OPENED_AT_ONCE):
            opened = queries.open(sequences[start : start + _OPENED_AT_ONCE])
            yield [found for found in opened if reads_all or _is_own(call, found)]
        if len(sequences) < step:
            return
        last = sequences[-1]
        wanted = (
            replace(wanted, after=last) if wanted.ascending else replace(wanted, through=last - 1)
        )
        await asyncio.sleep(0)


def _is_own(call: Call, found: Found) -> bool:
    return load_statement(found.statement).authority == call.caller.authority
