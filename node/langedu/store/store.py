"""The parts of a node's database, put together."""

from collections.abc import Collection
from pathlib import Path

from nacl.public import PrivateKey

from langedu.errors import InvalidError
from langedu.ledger.batches import BatchHeader
from langedu.ledger.encoding import Packed
from langedu.ledger.keys import derive
from langedu.store.belongings import Belongings
from langedu.store.blinding import Blinder
from langedu.store.blocks import Blocks, ContractState
from langedu.store.catalogue import Catalogue
from langedu.store.database import Database
from langedu.store.drafts import Drafter
from langedu.store.entries import Entries
from langedu.store.folders import Folder, Folders
from langedu.store.index import Index
from langedu.store.keyring import Keyring
from langedu.store.learners import Learners
from langedu.store.outbox import Outbox
from langedu.store.paths import Paths
from langedu.store.people import Guests, Nicknames
from langedu.store.queries import Queries


class ReadingKeys(Packed, frozen=True):
    """All that it takes to read what a node may read. Nothing here can sign."""

    member: int
    index_key: bytes
    encryption_keys: tuple[bytes, ...]
    """Private keys: the node's present one first, then its former ones and its guardian's."""


class Store:
    def __init__(self, path: Path, keys: ReadingKeys, *, read_only: bool = False) -> None:
        private_keys = [PrivateKey(key) for key in keys.encryption_keys]
        self.member = member = keys.member
        self.own_keys = [bytes(key.public_key) for key in private_keys]
        self.db = db = Database(path, read_only=read_only)
        self.blinder = blinder = Blinder(keys.index_key)
        self.drafter = Drafter(blinder, member)
        self.blocks = Blocks(db)
        self.contracts = ContractState(db, self.blocks)
        self.folders = folders = Folders(db, member, self.own_keys)
        self.entries = entries = Entries(db, folders)
        self.keyring = Keyring(folders, entries, private_keys, db.cache())
        self.learners = Learners(db, blinder, folders, member)
        self.index = Index(db, self.drafter, entries, self.keyring, member)
        self.catalogue = Catalogue(db, blinder, entries, member)
        self.outbox = Outbox(db, self.blocks, entries, member)
        self.belongings = Belongings(db, blinder, derive(keys.index_key, "belongings"))
        self.guests = Guests(db, blinder)
        self.nicknames = Nicknames(db, derive(keys.index_key, "nicknames"))
        self.paths = Paths(db, self.blocks, entries)
        self.queries = Queries(db, blinder, self.keyring, self.index, member)

    @property
    def is_light(self) -> bool:
        return bool(self.db.setting("light"))

    def keeps_whole(self, batch: BatchHeader) -> bool:
        return batch.member == self.member or not self.is_light

    def become(self, *, light: bool) -> None:
        """Settle what kind of node this is, before its first block."""
        if light != self.is_light:
            if self.blocks.height():
                raise InvalidError(
                    f"this node's database is a {'full' if light else 'light'} node's: set `light` "
                    "back, or recover from the key file into a new home"
                )
            self.db.set_setting("light", light)

    def guards(self, folder: Folder) -> bool:
        """Whether this node records or is a guardian of a claimed folder, and so passes keys on."""
        return any(
            reader.member == self.member == folder.owner
            or (reader.member is None and reader.key in self.own_keys)
            for reader in self.folders.readers(folder)
        )

    def bury(self, record_ids: Collection[int]) -> None:
        """Finish the erasure of own records that have left the index."""
        self.index.remember_erased(record_ids)
        self.belongings.forget_records(record_ids)

    def close(self) -> None:
        self.db.close()
