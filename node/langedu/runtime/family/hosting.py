"""Guardians who have no node. Their keys are opened for one request, and never kept."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id
from nacl.secret import SecretBox

from langedu.errors import ConflictError, TooLargeError
from langedu.ledger.encoding import Hash, Packed, decode, encode
from langedu.ledger.keys import SECRET_BYTES, Keys
from langedu.runtime.family.guardians import Guardian, check_name, name_taken
from langedu.runtime.node import Node
from langedu.runtime.reading import NUMBERED
from langedu.store.database import Cache
from langedu.store.keyring import Keyring

MAX_NAMES = 256

# One at a time, because each takes 64 MiB.
_STRETCHER = ThreadPoolExecutor(1)


class _Wallet(Packed, frozen=True):
    secret: Hash
    names: dict[str, bytes]


class Guest(Guardian):
    def __init__(
        self, node: Node, username: str, salt: bytes, box: SecretBox, wallet: _Wallet
    ) -> None:
        keys, store = Keys(wallet.secret), node.store
        super().__init__(
            node, keys, Keyring(store.folders, store.entries, [keys.encryption], Cache())
        )
        self._username, self._salt, self._box = username, salt, box

    @classmethod
    async def create(cls, node: Node, username: str, password: str) -> None:
        salt = secrets.token_bytes(argon2id.SALTBYTES)
        box = await _box_for(password, salt)
        wallet = _Wallet(secrets.token_bytes(SECRET_BYTES), {})

        def write() -> None:
            if node.store.guests.get(username):
                raise ConflictError(f"this node already hosts a guardian named {username!r}")
            node.store.guests.put(username, salt, box.encrypt(encode(wallet)))

        await node.writer.commit(write)

    @classmethod
    async def sign_in(cls, node: Node, username: str, password: str) -> Self | None:
        # An unknown name takes as long as a wrong password, so that names cannot be probed.
        salt, sealed = node.store.guests.get(username) or (bytes(argon2id.SALTBYTES), b"")
        box = await _box_for(password, salt)
        try:
            guest = cls(node, username, salt, box, decode(box.decrypt(sealed), _Wallet))
        except CryptoError:
            return None
        await guest.drop_former_names()
        return guest

    async def change_password(self, password: str) -> None:
        salt = secrets.token_bytes(argon2id.SALTBYTES)
        box = await _box_for(password, salt)
        await self._replace_wallet(salt, box)

    async def drop_former_names(self) -> None:
        """Only the guest's password opens the wallet, so no erasure can do this for them."""
        if self._names() != self._stored_names():
            await self._replace_wallet(self._salt, self._box)

    def ward_named(self, name: str, *, own_only: bool = False) -> bytes | None:
        learner = self._names().get(name)
        if learner is None:
            return next((each for each in self.wards() if _numbered(each) == name), None)
        is_ward = self.node.store.folders.of_learner(learner) and self.guards(learner)
        return learner if is_ward else None

    def name_of(self, learner: bytes) -> str:
        names = (name for name, each in reversed(self._names().items()) if each == learner)
        return next(names, _numbered(learner))

    def check_free(self, name: str) -> None:
        check_name(name)
        if len(self._names()) >= MAX_NAMES:
            raise TooLargeError(f"a hosted guardian can use {MAX_NAMES} names")

    async def call(self, learner: bytes, name: str) -> None:
        if self.ward_named(name) == learner:
            return
        if self.ward_named(name):
            raise name_taken(name)
        self.check_free(name)
        await self.node.writer.commit(
            lambda: self._save(self._names() | {name: learner}, self._salt, self._box)
        )

    def _names(self) -> dict[str, bytes]:
        store = self.node.store
        return {
            name: learner
            for name, learner in self._stored_names().items()
            if store.folders.of_learner(learner) or store.nicknames.was_detached(learner)
        }

    def _stored_names(self) -> dict[str, bytes]:
        """Read afresh, since another request may have changed them."""
        _, sealed = self.node.store.guests.get(self._username) or (b"", b"")
        try:
            return decode(self._box.decrypt(sealed), _Wallet).names
        except CryptoError as error:
            raise ConflictError("the password has just been changed: sign in again") from error

    async def _replace_wallet(self, salt: bytes, box: SecretBox) -> None:
        await self.node.writer.commit(lambda: self._save(self._names(), salt, box))
        self.node.confirmations.settle(deleted=True)

    def _save(self, names: dict[str, bytes], salt: bytes, box: SecretBox) -> None:
        sealed = box.encrypt(encode(_Wallet(self.keys.secret, names)))
        self.node.store.guests.put(self._username, salt, sealed)


def _numbered(learner: bytes) -> str:
    return f"{NUMBERED}{learner[:4].hex()}"


async def _box_for(password: str, salt: bytes) -> SecretBox:
    def stretch() -> bytes:
        passes, memory = argon2id.OPSLIMIT_INTERACTIVE, argon2id.MEMLIMIT_INTERACTIVE
        return argon2id.kdf(SecretBox.KEY_SIZE, password.encode(), salt, passes, memory)

    return SecretBox(await asyncio.get_running_loop().run_in_executor(_STRETCHER, stretch))
