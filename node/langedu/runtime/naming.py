"""Whose short names a node uses: its own, or those it had on the network that it moved from."""

from collections import Counter
from collections.abc import Iterable

from langedu.errors import UnavailableError
from langedu.ledger.entries import positions_of
from langedu.records.names import Namespace, short_name
from langedu.records.statements import Statement
from langedu.runtime.node import Node
from langedu.store import paging
from langedu.store.queries import Filter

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


def resource_names(node: Node, iris: Iterable[str]) -> dict[str, str]:
    """Each as its user wrote it, or in full where that could be taken for another resource."""
    store, short = node.store, {iri: short_name(iri) for iri in iris}
    uses = Counter(short.values())

    def is_clear(iri: str, name: str) -> bool:
        if name == iri or iri == (own := namespace_of(node).resource(name)):
            return True
        is_taken = store.catalogue.own_item(own) or store.queries.search(Filter(activity=own), 1)
        return uses[name] == 1 and not is_taken

    return {iri: name if is_clear(iri, name) else iri for iri, name in short.items()}
