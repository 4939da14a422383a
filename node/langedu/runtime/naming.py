"""Whose short names a node uses: its own, or those it had on the network that it moved from."""

from collections.abc import Iterable

from langedu.errors import UnavailableError
from langedu.ledger.entries import positions_of
from langedu.records.names import Namespace
from langedu.records.statements import Statement
from langedu.runtime.node import Node
from langedu.store import paging

_FORMER_CHAIN = "chain of short names"


def namespace_of(node: Node, source: str = "") -> Namespace:
    if node.member not in node.chain.members.names:
        raise UnavailableError("the network has not admitted this node yet")
    chain_id = node.store.db.setting(_FORMER_CHAIN) or node.spec.chain_id
    return Namespace(chain_id, node.chain.members.names[node.member], source)


def adopt_former_names(node: Node, statements: Iterable[Statement]) -> None:
    """A node whose first records are those of its namesake on another chain has moved.

    Once it has records, another's `L17` must never become the same child as its own `L17`.
    """
    if paging.positions_in(node.store, positions_of(node.member), 1):
        return
    own = namespace_of(node)
    for statement in statements:
        account = statement.actor.account
        for iri in (account and account.home_page, statement.object.id):
            if iri and (chain_id := own.chain_of_namesake(iri)):
                with node.store.db.transaction():
                    node.store.db.set_setting(_FORMER_CHAIN, chain_id)
                return
