"""Validating and drafting large requests on a second core, while the node stores earlier ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from langedu.errors import InvalidError, UnavailableError
from langedu.records.statements import Agent, Version
from langedu.runtime.helper import Helper, serve
from langedu.store.blinding import Blinder
from langedu.store.drafts import Draft, Drafter

WORTH_SENDING_BYTES = 16_384
JOB_SECONDS = 60.0

_encode = msgspec.msgpack.encode
_DRAFTS = msgspec.msgpack.Decoder[list[Draft] | None](list[Draft] | None)


class Drafting:
    def __init__(self, drafter: Drafter, index_key: bytes, member: int, entry_bytes: int) -> None:
        self._drafter = drafter
        self._entry_bytes = entry_bytes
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

    async def draft(self, data: bytes, authority: Agent, version: Version) -> list[Draft] | None:
        """As `Drafter.draft_json`. What the helper refuses is done here, to raise its error."""
        if self._requests > 1 and len(data) >= WORTH_SENDING_BYTES:
            with suppress(UnavailableError):
                if answer := await self._helper.ask(_encode((authority, version)), data):
                    return _DRAFTS.decode(answer)
        return self._drafter.draft_json(data, authority, version, self._entry_bytes)


def _set_up(setup: bytes) -> Callable[[bytes, bytes], bytes]:
    index_key, member, entry_bytes = msgspec.msgpack.decode(setup, type=tuple[bytes, int, int])
    drafter = Drafter(Blinder(index_key), member)

    def draft(sender: bytes, data: bytes) -> bytes:
        authority, version = msgspec.msgpack.decode(sender, type=tuple[Agent, Version])
        try:
            return _encode(drafter.draft_json(data, authority, version, entry_bytes))
        except InvalidError:
            return b""

    return draft


if __name__ == "__main__":
    serve(_set_up, parts=2)
