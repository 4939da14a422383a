"""A guardian: the node's own household, or a guest whose keys the node keeps sealed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from langedu.errors import ForbiddenError, InvalidError, NotFoundError
from langedu.evm import consent
from langedu.evm.transactions import account_of
from langedu.ledger.keys import Keys
from langedu.records.names import agent_key
from langedu.runtime.naming import namespace_of
from langedu.runtime.node import Node
from langedu.runtime.reading import NUMBERED, find_learner, require_learner
from langedu.store.folders import Folder
from langedu.store.keyring import Keyring


class Guardian(ABC):
    def __init__(self, node: Node, keys: Keys, keyring: Keyring) -> None:
        self.node = node
        self.keys = keys
        self.keyring = keyring
        self.card = consent.Guardian(account_of(keys.account), bytes(keys.encryption.public_key))

    def guarded_folders(self) -> list[Folder]:
        return self.node.store.folders.read_by(self.card.encryption_key)

    def wards(self) -> list[bytes]:
        """The pseudonyms of the learners in this guardian's care."""
        learners = dict.fromkeys(folder.learner for folder in self.guarded_folders())
        return [learner for learner in learners if learner and self.guards(learner)]

    def guards(self, learner: bytes) -> bool:
        return self.card in consent.learner(self.node.chain.view(), learner).guardians

    def require_ward(self, name: str) -> bytes:
        learner = self.ward_named(name)
        if learner is None:
            self.check_known(name)
            raise ForbiddenError(
                f"only a guardian of {name!r} can do this: claim an invitation first"
            )
        return learner

    def check_known(self, name: str) -> None:
        raise NotFoundError(f"no learner named {name!r} is in your care")

    def check_free(self, name: str) -> None:
        """Refuse a name that a new ward cannot be given."""
        check_name(name)

    @abstractmethod
    def ward_named(self, name: str, *, own_only: bool = False) -> bytes | None: ...

    @abstractmethod
    def name_of(self, learner: bytes) -> str: ...

    @abstractmethod
    async def call(self, learner: bytes, name: str) -> None:
        """From now on, `name` names the learner for this guardian."""


class Household(Guardian):
    """Whoever runs the node. What they may read, the node indexes for its plugins."""

    def __init__(self, node: Node) -> None:
        super().__init__(node, node.keys.guardian_keys, node.store.keyring)

    def check_known(self, name: str) -> None:
        require_learner(self.node.store, name)

    def check_free(self, name: str) -> None:
        super().check_free(name)
        number = find_learner(self.node.store, name, own_only=True)
        if number and any(each.learner for each in self.node.store.learners.folders_of(number)):
            raise InvalidError(f"{name!r} names a learner in another guardian's care")

    def ward_named(self, name: str, *, own_only: bool = False) -> bytes | None:
        store = self.node.store
        number = find_learner(store, name, own_only=own_only)
        folders = [] if number is None else store.learners.folders_of(number)
        learners = dict.fromkeys(folder.learner for folder in folders)
        return next((each for each in learners if each and self.guards(each)), None)

    def name_of(self, learner: bytes) -> str:
        store = self.node.store
        for folder in store.folders.of_learner(learner):
            if folder.readable:
                number = store.learners.number_of(folder.id)
                return (
                    store.nicknames.of(store.learners.folders_of(number)) or f"{NUMBERED}{number}"
                )
        return store.nicknames.of_detached(learner) or "a former ward"

    async def call(self, learner: bytes, name: str) -> None:
        await call_folders(self.node, self.node.store.folders.of_learner(learner), name)


async def call_folders(
    node: Node, folders: Sequence[Folder], name: str, source: str | None = None
) -> None:
    """Make the name theirs, and with it whatever this node records under that name."""
    store = node.store
    check_name(name)

    def write() -> None:
        # A block may have taken a folder away since the caller looked, and it must keep no name.
        current = joined_by(node, folders, name, source)
        agent = _agent(node, name, source)
        for folder in current:
            if folder.readable:
                store.learners.call(folder, agent)
                store.nicknames.set(folder, name)

    await node.writer.commit(write)


def joined_by(node: Node, folders: Sequence[Folder], name: str, source: str | None) -> list[Folder]:
    """These folders and those that have the name already: never two claimed learners."""
    store = node.store
    named = find_learner(store, name, source, own_only=True)
    numbers = [*store.learners.tied_to(_agent(node, name, source)), *([named] if named else [])]
    also = [folder for number in numbers for folder in store.learners.folders_of(number)]
    joined = [store.folders.get(each) for each in {folder.id for folder in (*folders, *also)}]
    if len({folder.learner for folder in joined} - {None}) > 1:
        raise name_taken(name)
    return joined


def _agent(node: Node, name: str, source: str | None) -> str:
    return str(agent_key(namespace_of(node, source or "").agent(name)))


def check_name(name: str) -> None:
    if name.startswith(NUMBERED):
        raise InvalidError(f"a name cannot start with {NUMBERED}")


def name_taken(name: str) -> InvalidError:
    return InvalidError(f"{name!r} already names another learner: choose another name")
