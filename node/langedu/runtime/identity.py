"""Which member a home belongs to. A node that joins later learns that from the chain."""

from contextlib import closing

from msgspec.structs import replace

from langedu.ledger.members import Roster
from langedu.runtime.chain import Chain
from langedu.runtime.home import Home, KeyFile
from langedu.store.database import Database
from langedu.store.store import Store

NOBODY = 0


def open_store(home: Home, *, read_only: bool = False, keys: KeyFile | None = None) -> Store:
    with closing(Database(home.database, read_only=read_only)) as db:
        member = db.setting("member")
    keys = keys or home.keys()
    member = member or _member_in(home.spec().founders, keys)
    return Store(home.database, keys.reading_keys(member), read_only=read_only)


def keys_in_use(home: Home, roster: Roster) -> KeyFile:
    """A new key is used at once, unless the vote on it cannot pass without the old one."""
    keys, validators = home.keys(), roster.validators
    known = {member.signing_key for member in home.known_members()}
    is_voted_in = bytes(keys.node_keys.signing.verify_key) in known
    if not is_voted_in and len(validators) == validators.quorum:
        for age, each in enumerate(keys.all_node_keys):
            if bytes(each.signing.verify_key) in validators.keys.values():
                return replace(keys, node=keys.node[age:])
    return keys


def open_chain(home: Home, keys: KeyFile | None = None) -> Chain:
    keys = keys or home.keys()
    chain = Chain(home.spec(), store := open_store(home, keys=keys))
    admitted = store.member == NOBODY and _member_in(chain.roster, keys)
    if admitted:
        store.db.set_setting("member", admitted)
    if admitted or keys != keys_in_use(home, chain.roster):
        store.close()
        return open_chain(home, keys_in_use(home, chain.roster))
    identity = store.member.to_bytes(4) + store.own_keys[0]
    if store.db.setting("identity") != identity:
        # What arrived for a new id or key before the node knew it as its own is not indexed yet.
        with store.db.transaction():
            chain.finaliser.intake.take([], opened_up=store.folders.take_ownership())
            store.db.set_setting("identity", identity)
    return chain


def _member_in(roster: Roster, keys: KeyFile) -> int:
    members = (roster.with_key(bytes(each.signing.verify_key)) for each in keys.all_node_keys)
    return next((member.id for member in members if member), NOBODY)
