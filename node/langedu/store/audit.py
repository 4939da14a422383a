"""Checking stored rows against the bodies and blocks that they were derived from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.ledger.encoding import encode
from langedu.ledger.entries import Kind, commitment_of, label_of, recipient_of
from langedu.store.intake import open_indexed
from langedu.store.store import Store

_ENTRIES = """
    SELECT e.position, commitment, e.folder, bytes, o.position, v.folder, v.generation, v.recipient,
        r.*
    FROM entries AS e LEFT JOIN bodies ON bodies.id = e.body LEFT JOIN owed AS o USING (position)
    LEFT JOIN envelopes AS v USING (position) LEFT JOIN records AS r USING (position)
    WHERE e.position >= ? AND e.position < ?
"""


class Audit:
    """Each method yields the faults that it finds, naming the row."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self.erased: set[int] = set()
        self.readable = 0
        self._bodiless: set[int] = set()
        self._entries = self._filed = self._mentions = 0

    def of_file(self) -> Iterator[str]:
        findings = self._db.column("PRAGMA integrity_check(20)")
        return (f"the database file: {finding}" for finding in findings if finding != "ok")

    def of_entries(self, positions: range) -> Iterator[str]:
        for row in self._db.execute(_ENTRIES, (positions.start, positions.stop)):
            self._entries += 1
            if fault := self._of_entry(row[5:8], row[8:], *row[:5]):
                yield f"entry {row[0]}: {fault}"

    def of_receipts(self, height: int, receipts: Sequence[object]) -> Iterator[str]:
        stored = [row[2] for row in self._store.contracts.receipts(range(height, height + 1))]
        if stored != list(map(encode, receipts)):
            yield f"block {height}: its stored receipts are not those of its transactions"

    def of_state(self, nodes: Mapping[bytes, bytes]) -> Iterator[str]:
        for key, value in nodes.items():
            if self._store.contracts.state_node(key) != value:
                yield f"contract state node {key.hex()} is missing or changed"

    def of_the_rest(self) -> Iterator[str]:
        """After every block: the outbox, and rows that nothing accounts for."""
        outbox = self._store.outbox.span
        yield from self.of_entries(outbox)
        for position in sorted(self._bodiless - self.erased):
            yield f"entry {position}: its body is gone, and no block erases it"
        for position in self._store.entries.bodies(self.erased):
            yield f"entry {position}: a block erases it, and its body is still here"
        counts = {"entries": self._entries, "filed": self._filed}
        counts |= dict.fromkeys(("records", "record_ids"), self.readable)
        for table, expected in counts.items():
            if (count := self._db.value(f"SELECT count(*) FROM {table}")) != expected:
                yield f"the table of {table} has {count:,} rows, and should have {expected:,}"

        if (count := self._store.index.mentions.count()) != self._mentions:
            yield f"the table of mentions has {count:,} of them, and should have {self._mentions:,}"

    def _of_entry(
        self,
        envelope: tuple[Any, ...],
        record: tuple[Any, ...],
        position: int,
        commitment: bytes,
        folder_id: int | None,
        body: bytes | None,
        owed: int | None,
    ) -> str | None:
        if body is None:
            if not owed:
                self._bodiless.add(position)
            return None
        if commitment_of(body) != commitment:
            return "its body does not match its commitment"
        _, kind, name, generation = label_of(body)
        folder = self._store.folders.find(name)
        self._filed += 1
        filed = self._db.row(
            "SELECT 1 FROM filed WHERE folder = ? AND position = ?", folder_id, position
        )
        if folder is None or folder.id != folder_id or not filed:
            return "it is filed under the wrong folder"
        if kind == Kind.ENVELOPE and envelope != (folder.id, generation, recipient_of(body)):
            return "its row in the table of envelopes is missing or changed"
        if kind != Kind.RECORD or not folder.readable:
            return None
        index = self._store.index
        try:
            opened = open_indexed(self._store, position, folder, body)
        except InvalidError:
            return None if record[0] is None else "it is indexed, and does not open"
        if record[0] is None:
            return None if index.locate([opened.profile.id]) else "its index row is missing"
        self.readable += 1
        if record != replace(opened, sequence=record[0]).row:
            return "its index row does not match the record"
        sequence = record[0]
        terms = next(index.terms_of({sequence: position}))[1] if sequence > 0 else set()
        self._mentions += len(terms)
        by_id = index.locate([opened.profile.id]) == {opened.profile.id: (position, folder.id)}
        if not by_id or not all(index.mentions.has(term, sequence) for term in terms):
            return "a row that lets queries find it is missing"
        return None
