"""The credentials of learning tools."""

import secrets
from hashlib import sha256
from hmac import compare_digest
from typing import NamedTuple

from langedu.errors import ConflictError
from langedu.records.scopes import Scope
from langedu.store.database import Database

PREFIX = "tool-"
"""Every tool's username starts with this, and nobody else's may."""

_COLUMNS = "username, scopes, h5p, added"


class Tool(NamedTuple):
    username: str
    scopes: list[Scope]
    h5p: bool
    added_us: int


def is_tool(username: str) -> bool:
    return username.casefold().startswith(PREFIX)


class Tools:
    """Passwords are 128 random bits, so a plain hash protects them and costs a request nothing."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, tool: Tool) -> str:
        """Return the new password."""
        if self._db.row("SELECT 1 FROM tools WHERE username = ?", tool.username):
            raise ConflictError(f"{tool.username} exists: remove it first, or choose another name")
        password = secrets.token_hex(16)
        row = (tool.username, " ".join(tool.scopes), tool.h5p, tool.added_us, _digest(password))
        self._db.execute(f"INSERT INTO tools ({_COLUMNS}, digest) VALUES (?, ?, ?, ?, ?)", row)
        return password

    def remove(self, username: str) -> bool:
        return bool(self._db.row("DELETE FROM tools WHERE username = ? RETURNING 1", username))

    def all(self) -> list[Tool]:
        return [_tool(*row) for row in self._db.rows(f"SELECT {_COLUMNS} FROM tools ORDER BY 1")]

    def sign_in(self, username: str, password: str) -> Tool | None:
        row = self._db.row(f"SELECT digest, {_COLUMNS} FROM tools WHERE username = ?", username)
        return _tool(*row[1:]) if row and compare_digest(row[0], _digest(password)) else None


def _tool(username: str, scopes: str, h5p: int, added_us: int) -> Tool:
    return Tool(username, list(map(Scope, scopes.split())), bool(h5p), added_us)


def _digest(password: str) -> bytes:
    return sha256(password.encode()).digest()
