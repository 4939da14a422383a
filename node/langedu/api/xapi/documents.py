"""The state, activity profile and agent profile resources (Communication 2.2 and 3.1)."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from aiohttp import hdrs, web

from langedu.api.xapi.calls import Call, dated, etag_of, tagged
from langedu.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from langedu.records.attachments import JSON
from langedu.records.formats import MEDIA_TYPE
from langedu.records.multipart import media_type
from langedu.records.names import agent_key
from langedu.records.nesting import check_nesting
from langedu.records.scopes import Scope
from langedu.records.statements import Version
from langedu.runtime.clock import now_us
from langedu.store.documents import Document, Shelf

MAX_DOCUMENT_BYTES = 8 * 2**20

Change = Callable[[Document | None], Document | None]
"""From a document as it is to what it becomes. None is no document."""


class _PreconditionError(ConflictError):
    """The document is not as If-Match or If-None-Match expects."""


@dataclass(frozen=True)
class Resource:
    scope: Scope
    id_name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def methods(self) -> dict[str, Callable[[Call], Awaitable[web.Response]]]:
        return {"GET": self.get, "PUT": self.put, "POST": self.post, "DELETE": self.delete}

    async def get(self, call: Call) -> web.Response:
        call.require(self.scope, Scope.ALL_READ)
        documents = call.caller.node.store.belongings.documents
        if self.id_name not in call.parameters:
            call.parameters.expect(self.required, (*self.optional, "since"))
            names = documents.names(_shelf(call), call.parameters.time("since", 0))
            response = tagged(msgspec.json.encode(list(names)))
            return dated(response, max(names.values())) if names else response
        document = documents.get(*self._address(call))
        if document is None:
            raise NotFoundError("there is no such document")
        return dated(tagged(document.content, document.content_type), document.updated_us)

    async def put(self, call: Call) -> web.Response:
        shelf, name, sent = await self._read(call)
        blind = hdrs.IF_MATCH not in call.headers and hdrs.IF_NONE_MATCH not in call.headers
        in_version_1 = call.version is Version.V1

        def overwrite(present: Document | None) -> Document:
            # xAPI 1.0.3 asks nothing of a PUT of state, and a header of every PUT of a profile.
            if blind and not (in_version_1 and self.scope is Scope.STATE):
                if present:
                    raise ConflictError("it exists: GET it, then send its ETag as If-Match")
                if in_version_1:
                    raise InvalidError("send If-None-Match: * to make a new profile")
            return sent

        return await _apply(call, shelf, name, overwrite)

    async def post(self, call: Call) -> web.Response:
        shelf, name, sent = await self._read(call)
        return await _apply(call, shelf, name, lambda present: _merge(present, sent))

    async def delete(self, call: Call) -> web.Response:
        call.require(self.scope)
        if self.id_name in call.parameters or self.scope is not Scope.STATE:
            return await _apply(call, *self._address(call), lambda _: None)
        call.parameters.expect(self.required, self.optional)
        node, shelf = call.caller.node, _shelf(call)
        await node.writer.commit(lambda: node.store.belongings.documents.clear(shelf))
        return web.Response(status=204)

    def _address(self, call: Call) -> tuple[Shelf, str]:
        call.parameters.expect((*self.required, self.id_name), self.optional)
        return _shelf(call), call.parameters[self.id_name]

    async def _read(self, call: Call) -> tuple[Shelf, str, Document]:
        call.require(self.scope)
        shelf, name = self._address(call)
        content_type = call.headers.get(hdrs.CONTENT_TYPE, "application/octet-stream")
        MEDIA_TYPE.check(content_type, "Content-Type")
        return shelf, name, _within_limit(Document(content_type, await call.body(), 0))


STATE = Resource(Scope.STATE, "stateId", ("activityId", "agent"), ("registration",))
ACTIVITY_PROFILE = Resource(Scope.PROFILE, "profileId", ("activityId",))
AGENT_PROFILE = Resource(Scope.PROFILE, "profileId", ("agent",))


def _shelf(call: Call) -> Shelf:
    given = call.parameters
    agent = agent_key(given.person()) if "agent" in given else None
    return Shelf(given.iri("activityId"), agent, given.uuid("registration"))


async def _apply(call: Call, shelf: Shelf, name: str, change: Change) -> web.Response:
    """Check and write in one step, so that of two writers with one ETag only one succeeds."""
    node = call.caller.node
    documents = node.store.belongings.documents

    def write() -> None:
        present = documents.get(shelf, name)
        _check_preconditions(call, present)
        document = change(present)
        if document is None:
            documents.delete(shelf, name)
        else:
            folder = node.chain.recorder.folder_for((shelf.agent,)) if shelf.agent else None
            documents.put(shelf, name, document._replace(updated_us=now_us()), folder)

    try:
        await node.writer.commit(write)
    except _PreconditionError as error:
        raise web.HTTPPreconditionFailed(reason=str(error)) from None
    return web.Response(status=204)


def _check_preconditions(call: Call, present: Document | None) -> None:
    def names_it(header: str) -> bool:
        # A proxy that compresses marks the tag as weak, and some clients drop its quotes.
        tags = {tag.strip().removeprefix("W/").strip('"').lower() for tag in header.split(",")}
        return present is not None and not tags.isdisjoint(("*", etag_of(present.content)))

    if hdrs.IF_MATCH in call.headers and not names_it(call.headers[hdrs.IF_MATCH]):
        raise _PreconditionError("If-Match: the document has changed; GET it for its present ETag")
    if hdrs.IF_NONE_MATCH in call.headers and names_it(call.headers[hdrs.IF_NONE_MATCH]):
        raise _PreconditionError("If-None-Match: the document exists; GET it and send If-Match")


def _merge(present: Document | None, sent: Document) -> Document:
    if present is None and media_type(sent.content_type) != JSON:
        return sent
    properties = _properties(sent, "sent")
    if present is None:
        return sent
    merged = msgspec.json.encode(_properties(present, "stored") | properties)
    return _within_limit(sent._replace(content=merged))


def _properties(document: Document, which: str) -> dict[str, msgspec.Raw]:
    if media_type(document.content_type) == JSON:
        check_nesting(document.content)
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(document.content, type=dict[str, msgspec.Raw])
    raise InvalidError(f"POST merges JSON objects, and the {which} document is not one: use PUT")


def _within_limit(document: Document) -> Document:
    if len(document.content) > MAX_DOCUMENT_BYTES:
        raise TooLargeError(f"a document may have {MAX_DOCUMENT_BYTES:,} bytes")
    return document
