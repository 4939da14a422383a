"""Which member a home belongs to. A node that joins later learns that from the chain."""

from contextlib import closing

from langedu.ledger.members import Roster
from langedu.runtime.chain import Chain
from langedu.runtime.home import Home, KeyFile
from langedu.store.database import Database
from langedu.store.store import Store

NOBODY = 0


def open_store(home: Home, *, read_only: bool = False) -> Store:
    with closing(Database(home.database, read_only=read_only)) as db:
        member = db.setting("member")
    keys = home.keys()
    member = member or _member_in(home.spec().founders, keys)
    return Store(home.database, keys.reading_keys(member), read_only=read_only)


def open_chain(home: Home) -> Chain:
    chain = Chain(home.spec(), store := open_store(home))
    if store.member == NOBODY and (member := _member_in(chain.roster, home.keys())):
        store.db.set_setting("member", member)
        store.close()
        return open_chain(home)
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
