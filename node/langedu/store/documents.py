"""xAPI's state, activity profile and agent profile documents."""

from typing import NamedTuple

import msgspec

from langedu.ledger.keys import derive
from langedu.store.database import Database
from langedu.store.folders import Folder
from langedu.store.vault import Vault

_ONE = "shelf = ? AND registration = ? AND name = ?"


class Shelf(NamedTuple):
    """Where documents lie. State has an activity and an agent; a profile has one of the two."""

    activity: str | None
    agent: str | None
    registration: str | None = None


class Document(NamedTuple):
    content_type: str
    content: bytes
    updated_us: int


class _Label(msgspec.Struct, array_like=True):
    name: str
    content_type: str


class Documents:
    """Writes run inside the caller's transaction."""

    def __init__(self, db: Database, vault: Vault, key: bytes) -> None:
        self._db = db
        self._vault = vault
        self._key = key

    def get(self, shelf: Shelf, name: str) -> Document | None:
        sql = f"SELECT label, content, updated FROM documents WHERE {_ONE}"
        row = self._db.row(sql, *self._address(shelf, name))
        if row is None:
            return None
        label, content, updated_us = row
        return Document(self._label(label).content_type, self._vault.get(content), updated_us)

    def names(self, shelf: Shelf, after_us: int) -> dict[str, int]:
        """When each was last changed, oldest first."""
        where, parameters = self._on(shelf)
        sql = f"SELECT label, updated FROM documents WHERE {where} AND updated > ? ORDER BY updated"
        rows = self._db.rows(sql, *parameters, after_us)
        return {self._label(label).name: updated_us for label, updated_us in rows}

    def put(self, shelf: Shelf, name: str, document: Document, folder: Folder | None) -> None:
        """Keep a document until it is deleted, or the folder is erased."""
        self.delete(shelf, name)
        label = self._vault.put(msgspec.msgpack.encode(_Label(name, document.content_type)))
        kept = (folder and folder.id, document.updated_us, label, self._vault.put(document.content))
        sql = "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._db.execute(sql, (*self._address(shelf, name), *kept))

    def delete(self, shelf: Shelf, name: str) -> None:
        self._destroy(_ONE, *self._address(shelf, name))

    def clear(self, shelf: Shelf) -> None:
        where, parameters = self._on(shelf)
        self._destroy(where, *parameters)

    def forget(self, folder: Folder) -> None:
        self._destroy("folder = ?", folder.id)

    def _destroy(self, where: str, *parameters: object) -> None:
        sql = f"DELETE FROM documents WHERE {where} RETURNING label, content"
        for label, content in self._db.rows(sql, *parameters):
            self._vault.destroy(label)
            self._vault.destroy(content)

    def _on(self, shelf: Shelf) -> tuple[str, list[bytes]]:
        """Without a registration, xAPI means all the state of the activity and the agent."""
        place, registration, _ = self._address(shelf, "")
        if shelf.registration is None:
            return "shelf = ?", [place]
        return "shelf = ? AND registration = ?", [place, registration]

    def _address(self, shelf: Shelf, name: str) -> list[bytes]:
        steps = (shelf[:2], shelf, (*shelf, name))
        return [derive(self._key, msgspec.json.encode(each).decode()) for each in steps]

    def _label(self, handle: str) -> _Label:
        return msgspec.msgpack.decode(self._vault.get(handle), type=_Label)
