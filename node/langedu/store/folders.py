"""Folders, and who may read each."""

from collections.abc import Collection
from typing import NamedTuple

from langedu.ledger.entries import owner_of
from langedu.store.database import Cache, Database

_FOLDER = "SELECT id, name, learner, generation, erased, readable FROM folders"


class Folder(NamedTuple):
    id: int
    """This node's short handle for `name`, the folder's id on the chain."""
    name: bytes
    learner: bytes | None
    generation: int
    """The height at which the folder last lost a reader. Earlier keys seal nothing new."""
    erased: bool
    readable: bool

    @property
    def owner(self) -> int:
        return owner_of(self.name)


class Reader(NamedTuple):
    key: bytes
    member: int | None = None
    """The grantee or the recorder; None for a guardian."""
    expiry: int | None = None


class Access(NamedTuple):
    learner: bytes | None = None
    erased: bool = False
    readers: tuple[Reader, ...] = ()
    with_learner: bool = False
    """Whether it is erased because its whole learner is."""


class Folders:
    def __init__(self, db: Database, member: int, own_keys: Collection[bytes]) -> None:
        self._db = db
        self._member = member
        self._own_keys = own_keys
        self._by_name: Cache[bytes, Folder] = db.cache()

    def find(self, name: bytes) -> Folder | None:
        if folder := self._by_name.get(name):
            return folder
        row = self._db.row(f"{_FOLDER} WHERE name = ?", name)
        return None if row is None else self._by_name.keep(name, Folder(*row))

    def ensure(self, name: bytes) -> Folder:
        if folder := self._by_name.get(name) or self.find(name):
            return folder
        own = owner_of(name) == self._member
        self._db.execute("INSERT INTO folders (name, readable) VALUES (?, ?)", (name, own))
        folder = Folder(self._db.connection.last_insert_rowid(), name, None, 0, False, own)
        return self._by_name.keep(name, folder)

    def get(self, folder_id: int) -> Folder:
        return Folder(*self._db.row(f"{_FOLDER} WHERE id = ?", folder_id))

    def _where(self, clause: str, *parameters: object) -> list[Folder]:
        return [Folder(*row) for row in self._db.rows(f"{_FOLDER} WHERE {clause}", *parameters)]

    def of_learner(self, learner: bytes) -> list[Folder]:
        return self._where("learner = ?", learner)

    def read_by(self, key: bytes) -> list[Folder]:
        return self._where("id IN (SELECT folder FROM readers WHERE key = ?)", key)

    def claimed_and_readable(self) -> list[Folder]:
        return self._where("learner IS NOT NULL AND readable")

    def with_grant_due(self, time_s: int) -> list[Folder]:
        return self._where("id IN (SELECT folder FROM readers WHERE expiry <= ?)", time_s)

    def next_expiry(self) -> int | None:
        sql = "SELECT min(expiry) FROM readers WHERE expiry IS NOT NULL"
        expiry: int | None = self._db.value(sql)
        return expiry

    def readers(self, folder: Folder) -> tuple[Reader, ...]:
        if folder.learner is None:
            return ()
        sql = "SELECT key, member, expiry FROM readers WHERE folder = ?"
        return tuple(Reader(*row) for row in self._db.rows(sql, folder.id))

    def is_ward(self, folder: Folder) -> bool:
        """Whether this node's own guardian has the folder in their care."""
        return any(not r.member and self._is_this_node(r) for r in self.readers(folder))

    def access(self, name: bytes) -> Access:
        folder = self.find(name)
        if folder is None:
            return Access()
        return Access(folder.learner, folder.erased, self.readers(folder))

    def set_access(self, name: bytes, access: Access, height: int) -> tuple[Folder, Folder]:
        """Return the folder as it was and as it is."""
        before = self.ensure(name)
        keys = {reader.key for reader in access.readers}
        lost_reader = any(reader.key not in keys for reader in self.readers(before))
        may_read = before.owner == self._member or any(map(self._is_this_node, access.readers))
        after = before._replace(
            learner=access.learner,
            generation=height if lost_reader else before.generation,
            erased=access.erased,
            readable=may_read and not access.erased,
        )
        self._db.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?)", after)
        self._db.execute("DELETE FROM readers WHERE folder = ?", (after.id,))
        self._db.execute_many(
            "INSERT INTO readers VALUES (?, ?, ?, ?)",
            [(after.id, *reader) for reader in access.readers],
        )
        return before, self._by_name.keep(name, after)

    def _is_this_node(self, reader: Reader) -> bool:
        return reader.member == self._member if reader.member else reader.key in self._own_keys

    def take_ownership(self) -> list[Folder]:
        """Mark what this node may read now that it knows who it is, and return all of that."""
        self._db.execute(
            "UPDATE folders SET readable = 1 WHERE NOT erased AND (substr(name, 1, 4) = ? "
            "OR id IN (SELECT folder FROM readers WHERE member = ?))",
            (self._member.to_bytes(4), self._member),
        )
        self._db.clear_caches()
        return self._where("readable")

    def retire_own_keys(self, height: int) -> None:
        """Start a new generation in every own folder, because this node's key was replaced."""
        prefix = self._member.to_bytes(4)
        sql = "UPDATE folders SET generation = ? WHERE substr(name, 1, 4) = ?"
        self._db.execute(sql, (height, prefix))
        self._db.clear_caches()
