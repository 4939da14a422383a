"""Takes this node's own final statements to one other store, in order and at least once."""

import asyncio
import logging
from base64 import b64encode
from collections.abc import Iterator, Sequence
from io import BytesIO

import aiohttp
import msgspec
from msgspec import UNSET

from langedu.errors import LangEduError, UnavailableError
from langedu.ledger.entries import positions_of
from langedu.records.attachments import JSON, attachments_of, pack
from langedu.records.parsing import load_statement
from langedu.records.statements import Attachment, Statement
from langedu.runtime.node import Node
from langedu.store import paging
from langedu.store.forwards import Forwards
from langedu.store.queries import Found

BATCH_STATEMENTS = 256
BATCH_BYTES = 2**20
_CATCH_UP_SECONDS = 0.25
FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 300.0

_TAKEN = (200, 204)
_REFUSED = (400, 409, 413, 422)
_DOUBTFUL = (403, 500)
"""These may be about one statement, or about the store."""
_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=15)

log = logging.getLogger(__name__)


def final_after(node: Node, position: int) -> range:
    """This node's own final entries past a position. No shared record is ever among them."""
    return range(max(position + 1, positions_of(node.member).start), node.store.outbox.span.start)


class Courier:
    def __init__(self, node: Node, forwards: Forwards, url: str) -> None:
        self.problem: str | None = None
        self._node = node
        self._forwards = forwards
        self._url = url
        self._batch_size = BATCH_STATEMENTS
        self._asked_seconds = 0

    async def run(self) -> None:
        login = {"Authorization": f"Basic {b64encode(self._forwards.login(self._url)).decode()}"}
        wait = FIRST_WAIT_SECONDS
        async with aiohttp.ClientSession(headers=login, timeout=_TIMEOUT) as session:
            while True:
                try:
                    await self._step(session)
                    self.problem, wait = None, FIRST_WAIT_SECONDS
                except LangEduError as error:
                    if self.problem != str(error):
                        log.warning("forwarding to %s is put off: %s", self._url, error)
                    self.problem = str(error)
                    await asyncio.sleep(min(max(wait, self._asked_seconds), LONGEST_WAIT_SECONDS))
                    wait = min(2 * wait, LONGEST_WAIT_SECONDS)

    async def _step(self, session: aiohttp.ClientSession) -> None:
        """Reads the records afresh at each try, so that none is sent after its erasure."""
        span = final_after(self._node, self._forwards.active()[self._url].position)
        batch = self._batch(span)
        if not batch:
            self.problem = None
            await self._node.next_block()
            return
        if not self._node.is_caught_up():
            # A block that this node has yet to fetch may erase them.
            await asyncio.sleep(_CATCH_UP_SECONDS)
            return
        status = await self._post(session, batch)
        is_refusal = status in _REFUSED
        rest = range(batch[-1].position + 1, span.stop)
        if status in _DOUBTFUL and len(batch) == 1 and await self._takes_one_of(session, rest):
            status = await self._post(session, self._open([batch[0].position]))
            is_refusal = status in _REFUSED + _DOUBTFUL
        if status in _TAKEN:
            self._forwards.note_sent(self._url, batch[-1].position, len(batch))
            self._batch_size = min(2 * self._batch_size, BATCH_STATEMENTS)
        elif is_refusal and len(batch) == 1:
            self._forwards.note_refused(self._url, batch[0].position, status)
        elif status in _REFUSED + _DOUBTFUL and len(batch) > 1:
            self._batch_size = len(batch) // 2
        else:
            advice = ": add it again with the right password" if status in (401, 403) else ""
            raise UnavailableError(f"it answers {status}{advice}")

    def _batch(self, span: range) -> list[Found]:
        store, size = self._node.store, 0
        batch: list[Found] = []
        for found in paging.open_at(store, paging.positions_in(store, span, self._batch_size)):
            if (size := size + len(found.statement)) > BATCH_BYTES and batch:
                break
            batch.append(found)
            if b'"attachments":' in found.statement:  # whose contents may be large
                break
        return batch

    async def _takes_one_of(self, session: aiohttp.ClientSession, span: range) -> bool:
        """Whether the store works, judged by the newest statement, which is due there anyway."""
        newest = paging.last_position_in(self._node.store, span)
        return newest is not None and await self._post(session, self._open([newest])) in _TAKEN

    def _open(self, positions: list[int]) -> list[Found]:
        return list(paging.open_at(self._node.store, positions))

    def _attached(self, statements: Sequence[Statement]) -> Iterator[tuple[Attachment, bytes]]:
        belongings = self._node.store.belongings
        for statement in statements:
            for attachment in attachments_of(statement):
                record_id = belongings.record_id(self._node.member, str(statement.id))
                if (content := belongings.attachments.get(record_id, attachment.sha2)) is not None:
                    yield attachment, content

    async def _post(self, session: aiohttp.ClientSession, batch: Sequence[Found]) -> int:
        """The answer's body is never read: it may be endless, or quote a record."""
        statements = [load_statement(found.statement) for found in batch]
        for statement in statements:
            statement.stored = statement.authority = statement.version = UNSET
        body = msgspec.json.encode(statements)
        version = "2.0.0" if b'"contextAgents":' in body or b'"contextGroups":' in body else "1.0.3"
        contents = {each.sha2.lower(): (each, data) for each, data in self._attached(statements)}
        content_type, body = pack(body, contents.values()) if contents else (JSON, body)
        # Noted first, since a store may keep what it never acknowledges.
        self._forwards.note_contact(self._url)
        self._asked_seconds = 0
        try:
            async with session.post(
                f"{self._url}/statements",
                data=BytesIO(body),
                headers={"Content-Type": content_type, "X-Experience-API-Version": version},
                allow_redirects=False,
            ) as response:
                asked = response.headers.get("Retry-After", "")[:9]
                self._asked_seconds = int(asked) if asked.isdecimal() else 0
                return response.status
        except aiohttp.ClientConnectorError as error:
            raise UnavailableError(str(error)) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            # A store that cannot take so much at once may hang up, or never answer.
            self._batch_size = max(len(batch) // 2, 1)
            raise UnavailableError(f"it does not answer ({type(error).__name__})") from None
