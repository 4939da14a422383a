"""The activities and agents resources."""

import msgspec
from aiohttp import web
from msgspec import UNSET, UnsetType

from langedu.api.callers import Caller
from langedu.api.xapi.calls import Call, tagged
from langedu.records.parsing import load_statement
from langedu.records.rendering import activities_in, merge_definitions
from langedu.records.scopes import Scope, with_included
from langedu.records.statements import Activity, Agent, Definition
from langedu.store.queries import Filter
from langedu.store.tools import Tools, is_tool

CONSULTED = 50
"""How many of the latest statements about an activity make up its definition."""
_PAGE_WORK_BYTES = 4 * 2**20
_MOST_WORK_BYTES = 32 * 2**20


class Definitions:
    """Activities' definitions, worked out from the statements that one caller may read.

    Nothing is stored apart from the statements, so what is erased or voided defines nothing.
    """

    def __init__(self, caller: Caller) -> None:
        node = caller.node
        self._queries = node.store.queries
        self._only_by = None if Scope.READ in caller.scopes else caller.authority
        self._definers = {
            tool.username
            for tool in Tools(node.store.db).all()
            if Scope.DEFINE in with_included(tool.scopes)
        }
        self._known: dict[str, tuple[Definition | UnsetType, int]] = {}
        self._work_bytes = 0

    def is_spent(self) -> bool:
        """Whether so much has been opened and handed out that the page should end."""
        return self._work_bytes >= _PAGE_WORK_BYTES

    def of(self, iri: str) -> Definition | UnsetType:
        # One statement can name thousands of activities. The rest keep their own definitions.
        if self._work_bytes >= _MOST_WORK_BYTES:
            return UNSET
        if iri not in self._known:
            definition = self._work_out(iri)
            self._known[iri] = definition, len(msgspec.json.encode(definition or None))
        definition, size = self._known[iri]
        self._work_bytes += size
        return definition

    def _work_out(self, iri: str) -> Definition | UnsetType:
        merged: Definition | UnsetType = UNSET
        latest = self._queries.search(Filter(activity=iri, related_activities=True), CONSULTED)
        for found in self._queries.open(reversed(latest)):
            self._work_bytes += len(found.statement)
            statement = load_statement(found.statement)
            if self._counts(statement.authority):
                for each in activities_in(statement):
                    if each.id == iri and each.definition:
                        merged = merge_definitions(merged, each.definition)
        return merged

    def _counts(self, authority: Agent | UnsetType) -> bool:
        if not (authority and authority.account) or self._only_by not in (None, authority):
            return False
        username = authority.account.name
        return username in self._definers or not is_tool(username)


async def activity(call: Call) -> web.Response:
    call.require(Scope.READ, Scope.READ_MINE)
    call.parameters.expect(["activityId"])
    iri = str(call.parameters.iri("activityId"))
    return tagged(msgspec.json.encode(Activity(iri, "Activity", Definitions(call.caller).of(iri))))


async def person(call: Call) -> web.Response:
    """Only what the request says: a tool is never told a learner's other identifiers."""
    call.require(Scope.READ, Scope.READ_MINE, Scope.PROFILE)
    call.parameters.expect(["agent"])
    given = msgspec.to_builtins(call.parameters.person())
    lists = {name: [value] for name, value in given.items()}
    return tagged(msgspec.json.encode(lists | {"objectType": "Person"}))
