"""Public items. A publisher's latest item with a key is the one that stands."""

import logging
from collections.abc import Collection, Iterable, Iterator

from langedu.errors import InvalidError
from langedu.ledger.encoding import decode
from langedu.ledger.entries import author_of, positions_of
from langedu.ledger.sealing import open_public
from langedu.records.catalogue import Item, Resource
from langedu.store.blinding import Blinder, Term
from langedu.store.database import Database, json_array
from langedu.store.entries import AMONG, Entries

log = logging.getLogger(__name__)


def item_in(body: bytes) -> Item:
    item: Item = decode(open_public(body), Item)
    return item


class Catalogue:
    def __init__(self, db: Database, blinder: Blinder, entries: Entries, member: int) -> None:
        self._db = db
        self._blinder = blinder
        self._entries = entries
        self._member = member

    def add(self, bodies: Iterable[tuple[int, bytes]]) -> None:
        rows = []
        for position, body in bodies:
            try:
                rows.append((position, self._key(author_of(position), item_in(body).key)))
            except InvalidError:
                log.warning(
                    "public entry %d of member %d is no item", position, author_of(position)
                )
        self._db.execute_many("INSERT INTO catalogue VALUES (?, ?)", rows)

    def remove(self, positions: Collection[int]) -> int:
        self._db.execute(f"DELETE FROM catalogue WHERE position {AMONG}", (json_array(positions),))
        return self._db.connection.changes()

    def own_item(self, key: str) -> Item | None:
        return self._latest(self._member, key)

    def title(self, iri: str) -> str | None:
        for publisher in (self._member, *self._publishers()):
            item = self._latest(publisher, iri)
            if isinstance(item, Resource) and item.title:
                return item.title
        return None

    def own_positions_about(self, resources: Collection[str]) -> list[int]:
        """Every version of this node's descriptions of the resources, and of its links to them."""
        own = positions_of(self._member)
        sql = "SELECT position FROM catalogue WHERE position >= ? AND position < ?"
        bodies = self._entries.bodies(self._db.column(sql, own.start, own.stop))
        return [
            position
            for position, item in zip(bodies, map(item_in, bodies.values()), strict=True)
            for named in [[item.id] if isinstance(item, Resource) else [item.head, item.tail]]
            if any(iri in resources for iri in named)
        ]

    def items(self) -> list[Item]:
        """Of two publishers' items with one key, this node's stands, or else the older member's."""
        latest = self._db.column(
            "SELECT max(position) FROM catalogue GROUP BY key ORDER BY min(position)"
        )
        bodies = self._entries.bodies(latest)
        items: dict[str, Item] = {}
        for position in sorted(latest, key=lambda position: author_of(position) != self._member):
            item = item_in(bodies[position])
            items.setdefault(item.key, item)
        return list(items.values())

    def _latest(self, publisher: int, key: str) -> Item | None:
        sql = "SELECT max(position) FROM catalogue WHERE key = ?"
        position = self._db.value(sql, self._key(publisher, key))
        return item_in(self._entries.body(position)) if position else None

    def _publishers(self) -> Iterator[int]:
        sql, publisher = "SELECT min(position) FROM catalogue WHERE position >= ?", 0
        while position := self._db.value(sql, positions_of(publisher).stop):
            yield (publisher := author_of(position))

    def _key(self, publisher: int, key: str) -> int:
        return self._blinder.term(Term.ITEM, f"{publisher} {key}")
