"""Validating and drafting large requests on a second core, while the node stores earlier ones."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from langedu.errors import LangEduError
from langedu.records.attachments import attachments_of
from langedu.records.parsing import parse_statements
from langedu.records.statements import Agent, Version
from langedu.runtime.helper import Helper, serve
from langedu.store.blinding import Blinder
from langedu.store.drafts import Draft, Drafter

WORTH_SENDING_BYTES = 16_384
JOB_SECONDS = 60.0

_Setup = tuple[bytes, int, int]
_encode = msgspec.msgpack.encode
_decode_drafts = msgspec.msgpack.Decoder(list[Draft] | None).decode


class Drafting:
    def __init__(self, index_key: bytes, member: int, entry_bytes: int) -> None:
        self._helper = Helper(__name__, _encode((index_key, member, entry_bytes)), JOB_SECONDS)
        self.stop = self._helper.stop
        self._requests = 0

    @contextmanager
    def request(self) -> Iterator[None]:
        """Count a write while it is under way. One that is alone gains nothing from the helper."""
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    async def try_to_draft(
        self, data: bytes, authority: Agent, version: Version
    ) -> list[Draft] | None:
        """None leaves it to the caller: it is alone, small, invalid or has attachments."""
        drafts = None
        if self._requests > 1 and len(data) >= WORTH_SENDING_BYTES:
            with suppress(LangEduError):
                drafts = _decode_drafts(await self._helper.ask(_encode((authority, version)), data))
        return drafts


def _set_up(setup: bytes) -> Callable[[bytes, bytes], bytes]:
    index_key, member, entry_bytes = msgspec.msgpack.decode(setup, type=_Setup)
    drafter = Drafter(Blinder(index_key), member)
    gc.freeze()

    def draft(sender: bytes, data: bytes) -> bytes:
        authority, version = msgspec.msgpack.decode(sender, type=tuple[Agent, Version])
        with suppress(LangEduError):
            statements = parse_statements(data, version)
            if not any(map(attachments_of, statements)):
                return _encode(drafter.draft(statements, authority, version, entry_bytes))
        return _encode(None)

    return draft


if __name__ == "__main__":
    serve(_set_up, parts=2)
