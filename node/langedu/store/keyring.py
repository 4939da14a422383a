"""Folder keys. They rest only in envelopes, so erasing an envelope erases the key."""

from collections.abc import Iterable
from contextlib import suppress

from nacl.public import PrivateKey

from langedu.ledger.entries import author_of, owner_of, unpack_label
from langedu.ledger.sealing import (
    SALT_BYTES,
    UnopenableError,
    decrypt_record,
    open_envelope,
    open_salted_record,
)
from langedu.store.database import Cache
from langedu.store.entries import Entries, Envelope
from langedu.store.folders import Folder, Folders


class Keyring:
    """Opens what is sealed to some private keys: a node's, or one hosted guardian's."""

    def __init__(
        self,
        folders: Folders,
        entries: Entries,
        private_keys: Iterable[PrivateKey],
        cache: Cache[tuple[bytes, int], list[bytes]],
    ) -> None:
        self._folders = folders
        self._entries = entries
        self._private_keys = {bytes(key.public_key): key for key in private_keys}
        self._cache = cache

    def keys(self, folder_name: bytes, generation: int) -> list[bytes]:
        """The recorder's own word on this generation's key or, failing that, other members'."""
        if keys := self._cache.get((folder_name, generation)):
            return keys
        envelopes = self._addressed_here(folder_name, generation)
        recorder = owner_of(folder_name)
        if keys := self._open_all(e for e in envelopes if author_of(e.position) == recorder):
            return self._cache.keep((folder_name, generation), keys)
        # Anyone can send an envelope, so each sender gets one say, and none is remembered.
        return self._open_all({author_of(e.position): e for e in envelopes}.values())

    def sealing_key(self, folder_name: bytes, generation: int) -> bytes | None:
        """A key that the recorder itself chose. Sealing under any other could hand records away."""
        if (folder_name, generation) not in self._cache:
            self.keys(folder_name, generation)
        keys = self._cache.get((folder_name, generation))
        return keys[0] if keys else None

    def holds_any(self, folder: Folder) -> bool:
        """False in the moment between a grant and the arrival of its envelopes."""
        return any(each.recipient in self._private_keys for each in self._entries.envelopes(folder))

    def remember(self, folder_name: bytes, generation: int, key: bytes) -> None:
        """Spare the opening of an envelope that this node has just sealed to itself."""
        self._cache.keep((folder_name, generation), [key])

    def open_salted(self, body: bytes) -> bytes:
        _, _, folder_name, generation = unpack_label(body)
        for key in self.keys(folder_name, generation):
            with suppress(UnopenableError):
                return open_salted_record(body, key)
        raise UnopenableError("no key that this node holds opens the record")

    def open(self, body: bytes) -> bytes:
        return self.open_salted(body)[SALT_BYTES:]

    def reopen(self, body: bytes) -> bytes:
        """Open an indexed record. Its digest was checked then, and its tag shows any change."""
        _, _, folder_name, generation = unpack_label(body)
        keys = self._cache.get((folder_name, generation))
        return decrypt_record(body, keys[0])[1] if keys and len(keys) == 1 else self.open(body)

    def _addressed_here(self, folder_name: bytes, generation: int) -> list[Envelope]:
        folder = self._folders.find(folder_name)
        return [
            envelope
            for envelope in (self._entries.envelopes(folder) if folder else ())
            if envelope.generation == generation and envelope.recipient in self._private_keys
        ]

    def _open_all(self, envelopes: Iterable[Envelope]) -> list[bytes]:
        recipients = {envelope.position: envelope.recipient for envelope in envelopes}
        keys = []
        for position, body in self._entries.bodies(recipients).items():
            with suppress(UnopenableError):
                keys.append(open_envelope(body, self._private_keys[recipients[position]]))
        return list(dict.fromkeys(keys))
