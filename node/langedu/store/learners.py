"""Which folders are about the same learner, and what that learner is called."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

from langedu.ledger.entries import new_folder
from langedu.records.names import short_name
from langedu.store.blinding import Blinder, Term
from langedu.store.database import Cache, Database, json_array
from langedu.store.entries import AMONG
from langedu.store.folders import Folder, Folders


class Tag(IntEnum):
    SUBJECT = 1
    """The exact set of agents whose records this node files in the folder."""
    TIE = 2
    """An agent of this node's. Folders with a tie in common are one learner."""
    PARTY = 3
    """One of several agents whom a joint folder is about."""
    OWN_NAME = 4
    SHARED_NAME = 5
    DOOMED = 6
    """This node is yet to ask for the folder's erasure."""
    INVITED = 7
    """The expiry of an invitation."""


_LINKED_FOLDERS = f"""
    SELECT a.folder FROM tags AS a
    JOIN tags AS b ON b.kind = {Tag.TIE} AND b.tag = a.tag AND b.folder != a.folder
    WHERE a.kind = {Tag.TIE}
    UNION
    SELECT a.id FROM folders AS a JOIN folders AS b ON b.learner = a.learner AND b.id != a.id
    WHERE a.readable AND b.readable
"""

_SAME_LEARNER = f"""
    WITH RECURSIVE same (id) AS (
        SELECT ?
        UNION
        SELECT b.folder FROM same
        JOIN tags AS a INDEXED BY tags_by_folder ON a.folder = same.id AND a.kind = {Tag.TIE}
        JOIN tags AS b ON b.kind = {Tag.TIE} AND b.tag = a.tag
        UNION
        SELECT b.id FROM same JOIN folders AS a USING (id)
        JOIN folders AS b ON b.learner = a.learner AND b.readable
        WHERE a.id NOT {AMONG} AND b.id NOT {AMONG}
    )
    SELECT id FROM same JOIN folders USING (id) WHERE readable ORDER BY id
"""


class Learners:
    """A learner's number on this node is the lowest id among their folders."""

    def __init__(self, db: Database, blinder: Blinder, folders: Folders, member: int) -> None:
        self._db = db
        self._blinder = blinder
        self._folders = folders
        self._member = member
        self._filed_in: Cache[Sequence[str], Folder] = db.cache()

    def folder_for(self, agents: Sequence[str]) -> Folder | None:
        """Where this node files a record about exactly these agents."""
        if folder := self._filed_in.get(agents):
            return self._folders.find(folder.name)
        # A node that recorded before it had recovered its chain has two; the final one wins.
        folder_id = self._db.value(
            "SELECT id FROM tags JOIN folders ON id = folder WHERE kind = ? AND tag = ? "
            "ORDER BY learner IS NULL, (SELECT min(position) FROM envelopes WHERE folder = id) "
            "NULLS LAST",
            Tag.SUBJECT,
            self._subject(agents),
        )
        if folder_id is None:
            return None
        return self._filed_in.keep(agents, self._folders.get(folder_id))

    def is_described(self, folder: Folder) -> bool:
        sql = "SELECT 1 FROM tags INDEXED BY tags_by_folder WHERE folder = ? AND kind IN (?, ?)"
        named = self._db.value(sql, folder.id, Tag.SUBJECT, Tag.SHARED_NAME)
        return bool(named) or self.has(folder, Tag.DOOMED)

    def has(self, folder: Folder, kind: Tag) -> bool:
        sql = "SELECT 1 FROM tags INDEXED BY tags_by_folder WHERE folder = ? AND kind = ?"
        return bool(self._db.value(sql, folder.id, kind))

    def describe(self, folder: Folder, agents: Sequence[str]) -> None:
        names = [self._name(name) for agent in agents for name in (agent, short_name(agent))]
        if folder.owner != self._member:
            self._tag(folder, Tag.SHARED_NAME, names)
            return
        self._filed_in.pop(agents, None)
        self._tag(folder, Tag.SUBJECT, [self._subject(agents)])
        ties = [self._blinder.term(Term.AGENT, agent) for agent in agents]
        self._tag(folder, Tag.TIE if len(agents) == 1 else Tag.PARTY, ties)
        if len(agents) == 1:
            self._tag(folder, Tag.OWN_NAME, names)
            return
        # Someone who is only ever one of a group must still have a name to be erased by.
        for agent in agents:
            if self.folder_for((agent,)) is None:
                self.describe(self._folders.ensure(new_folder(self._member)), (agent,))

    def call(self, folder: Folder, agent: str) -> None:
        """Make one of this node's agents, recorded or not, a name of the folder's learner."""
        self._tag(folder, Tag.TIE, [self._blinder.term(Term.AGENT, agent)])
        self._tag(folder, Tag.OWN_NAME, map(self._name, (agent, short_name(agent))))

    def named(self, name: str, *, own_only: bool = False) -> list[int]:
        """The learners with this name. Another member's names cannot shadow this node's own."""
        for kind in (Tag.OWN_NAME,) if own_only else (Tag.OWN_NAME, Tag.SHARED_NAME):
            sql = "SELECT folder FROM tags WHERE kind = ? AND tag = ?"
            if folders := self._db.column(sql, kind, self._name(name)):
                return sorted({self.number_of(folder) for folder in folders})
        return []

    def tied_to(self, agent: str) -> list[int]:
        """The learners whom this node's records about the agent would belong to."""
        sql = "SELECT folder FROM tags WHERE kind = ? AND tag = ?"
        folders = self._db.column(sql, Tag.TIE, self._blinder.term(Term.AGENT, agent))
        return sorted(set(map(self.number_of, folders)))

    def number_of(self, folder_id: int) -> int:
        return next((folder.id for folder in self.folders_of(folder_id)), folder_id)

    def folders_of(self, learner: int) -> list[Folder]:
        """Another's pseudonym never joins this node's own folders, since a claim may be wrong.

        Where it would, nobody can tell which of them the shared ones are about: those stand apart.
        """
        folders = self._joined(learner)
        own = [each for each in folders if each.owner == self._member]
        if len(own) < 2:
            return folders
        apart = {each.id for each in own if not self._folders.is_ward(each)}
        if set(own) <= set(self._joined(own[0].id, apart)):
            return folders
        return self._joined(learner, apart)

    def joint_folders(self, folders: Iterable[Folder]) -> list[Folder]:
        """Where records about these folders' learner together with others are."""
        found = self._db.column(
            "SELECT DISTINCT joint.folder FROM tags AS own INDEXED BY tags_by_folder "
            "JOIN tags AS joint ON joint.kind = ? AND joint.tag = own.tag "
            f"WHERE own.kind = ? AND own.folder {AMONG}",
            Tag.PARTY,
            Tag.TIE,
            json_array(folder.id for folder in folders),
        )
        return [self._folders.get(each) for each in found]

    def parties_to(self, joint_folder_id: int) -> list[int]:
        """The folders of those whom a joint folder is about."""
        return self._db.column(
            "SELECT own.folder FROM tags AS joint INDEXED BY tags_by_folder "
            "JOIN tags AS own ON own.kind = ? AND own.tag = joint.tag "
            "WHERE joint.kind = ? AND joint.folder = ?",
            Tag.TIE,
            Tag.PARTY,
            joint_folder_id,
        )

    def left_behind_by(self, erased: Folder) -> list[Folder]:
        """This node's folders about the same learner that no guardian could have erased."""
        if self.has(erased, Tag.DOOMED):
            # Those were doomed with it. What has been recorded since is new.
            return []
        same = self.folders_of(erased.id) if erased.learner else []
        unclaimed = [
            f for f in same if f.owner == self._member and f.learner is None and not f.erased
        ]
        return unclaimed + self.joint_folders([erased, *unclaimed])

    def numbers(self) -> dict[int, int]:
        """The learner of each folder whose learner has several."""
        return {folder: self.number_of(folder) for folder in self._db.column(_LINKED_FOLDERS)}

    def joint_folder_ids(self) -> set[int]:
        return set(self._db.column("SELECT folder FROM tags WHERE kind = ?", Tag.PARTY))

    def forget(self, folder: Folder) -> None:
        for table in ("tags", "nicknames"):
            self._db.execute(f"DELETE FROM {table} WHERE folder = ?", (folder.id,))
        self._db.clear_caches()

    def doom(self, folders: Iterable[Folder]) -> None:
        for folder in folders:
            self._db.execute(
                "DELETE FROM tags WHERE folder = ? AND kind = ?", (folder.id, Tag.SUBJECT)
            )
            self._tag(folder, Tag.DOOMED, [0])
        self._db.clear_caches()

    def doomed(self) -> list[Folder]:
        found = self._db.column("SELECT folder FROM tags WHERE kind = ?", Tag.DOOMED)
        return [self._folders.get(each) for each in found]

    def note_invitation(self, folder: Folder, expiry: int) -> None:
        self._tag(folder, Tag.INVITED, [expiry])

    def may_be_claimed(self, folder: Folder, time_s: int) -> bool:
        sql = "SELECT 1 FROM tags INDEXED BY tags_by_folder WHERE folder=? AND kind=? AND tag > ?"
        return not folder.learner and bool(self._db.value(sql, folder.id, Tag.INVITED, time_s))

    def _joined(self, folder_id: int, apart: Iterable[int] = ()) -> list[Folder]:
        """Follow ties, and the pseudonyms of all folders but those `apart`."""
        excepted = json_array(apart)
        found = self._db.column(_SAME_LEARNER, folder_id, excepted, excepted)
        return [self._folders.get(each) for each in found]

    def _subject(self, agents: Sequence[str]) -> int:
        return self._blinder.term(Term.AGENT, agents[0] if len(agents) == 1 else repr(agents))

    def _name(self, name: str) -> int:
        return self._blinder.term(Term.NAME, name.lower() if "@" in name else name)

    def _tag(self, folder: Folder, kind: Tag, tags: Iterable[int]) -> None:
        rows = [(kind, tag, folder.id) for tag in tags]
        self._db.execute_many("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", rows)
