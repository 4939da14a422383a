"""Final blocks, without their entries, and what executing them left behind."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from langedu.errors import NotFoundError
from langedu.ledger.batches import BatchHeader, Tip
from langedu.ledger.blocks import Header, Outline
from langedu.ledger.encoding import decode, encode
from langedu.ledger.entries import positions_of
from langedu.ledger.submissions import Submission
from langedu.ledger.votes import Certificate
from langedu.store.database import Database


class Usage(NamedTuple):
    bytes: int = 0
    gas: int = 0


class Blocks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def head(self) -> Header | None:
        header = self._db.value("SELECT header FROM blocks ORDER BY height DESC LIMIT 1")
        return None if header is None else decode(header, Header)

    def height(self) -> int:
        return self._db.value("SELECT max(height) FROM blocks") or 0

    def total_entries(self) -> int:
        return self._db.value("SELECT total_entries FROM blocks ORDER BY height DESC LIMIT 1") or 0

    def headers(self, heights: range) -> list[Header]:
        sql = "SELECT header FROM blocks WHERE height >= ? AND height < ? ORDER BY height"
        return [decode(data, Header) for data in self._db.column(sql, heights.start, heights.stop)]

    def header(self, height: int) -> Header | None:
        return next(iter(self.headers(range(height, height + 1))), None)

    def height_of(self, header_hash: bytes) -> int | None:
        height: int | None = self._db.value("SELECT height FROM blocks WHERE hash = ?", header_hash)
        return height

    def outline(self, height: int) -> tuple[Outline, Certificate]:
        sql = "SELECT header, submissions, erased, certificate FROM blocks WHERE height = ?"
        row = self._db.row(sql, height)
        if row is None:
            raise NotFoundError(f"this node has no block {height}")
        header, submissions, erased, certificate = row
        outline = Outline(
            decode(header, Header),
            tuple(self._batches("WHERE height = ? ORDER BY slot", height)),
            decode(submissions, tuple[Submission, ...]),
            decode(erased, tuple[int, ...]),
        )
        return outline, decode(certificate, Certificate)

    def add(self, outline: Outline, certificate: Certificate) -> None:
        height = outline.header.height
        total = self.total_entries() + outline.activity_count
        parts = map(encode, (outline.header, outline.submissions, outline.erased, certificate))
        self._db.execute(
            "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", (height, outline.hash, total, *parts)
        )
        self._db.execute_many(
            "REPLACE INTO batches VALUES (?, ?, ?, ?)",
            [(batch.first, height, slot, batch.leaf) for slot, batch in enumerate(outline.batches)],
        )

    def _batches(self, clause: str, *parameters: int) -> list[BatchHeader]:
        leaves = self._db.column(f"SELECT leaf FROM batches {clause}", *parameters)
        return [BatchHeader.from_leaf(leaf) for leaf in leaves]

    def tip(self, member: int) -> Tip:
        """The end of a member's final batches."""
        own = positions_of(member)
        last = self._batches(
            "WHERE first >= ? AND first < ? AND +height IS NOT NULL ORDER BY first DESC LIMIT 1",
            own.start,
            own.stop,
        )
        return last[0].tip if last else Tip.empty(member)

    def locate(self, position: int) -> tuple[int, BatchHeader] | None:
        """The height and batch of a final entry."""
        sql = "SELECT height, leaf FROM batches WHERE first <= ? ORDER BY first DESC LIMIT 1"
        row = self._db.row(sql, position)
        if row is None or row[0] is None:
            return None
        batch = BatchHeader.from_leaf(row[1])
        return (row[0], batch) if position in batch.positions else None

    def height_at(self, position: int) -> int | None:
        located = self.locate(position)
        return located[0] if located else None

    def member_names(self) -> dict[int, str]:
        """A copy of what the Membership contract says, for readers that load no EVM."""
        return dict(decode(self._db.setting("member names"), list[tuple[int, str]]))

    def set_member_names(self, names: Mapping[int, str]) -> None:
        self._db.set_setting("member names", encode(list(names.items())))

    def signed_batches(self) -> list[BatchHeader]:
        """This node's own batches that are not final yet."""
        return self._batches("WHERE height IS NULL ORDER BY first")

    def add_signed_batch(self, batch: BatchHeader) -> None:
        self._db.execute("INSERT INTO batches VALUES (?, NULL, NULL, ?)", (batch.first, batch.leaf))

    def drop_signed_batches(self) -> None:
        self._db.execute("DELETE FROM batches WHERE height IS NULL")

    def usage(self, member: int, day: int) -> Usage:
        sql = "SELECT bytes, gas FROM usage WHERE member = ? AND day = ?"
        return Usage(*self._db.row(sql, member, day) or ())

    def charge(self, member: int, day: int, cost: Usage) -> None:
        used = self.usage(member, day)
        row = (member, day, used.bytes + cost.bytes, used.gas + cost.gas)
        self._db.execute("REPLACE INTO usage VALUES (?, ?, ?, ?)", row)


class ContractState:
    """The EVM's storage, and the receipts of its transactions."""

    def __init__(self, db: Database, blocks: Blocks) -> None:
        self._db = db
        self._blocks = blocks

    def state_node(self, key: bytes) -> bytes | None:
        node: bytes | None = self._db.value("SELECT value FROM state_nodes WHERE key = ?", key)
        return node

    def activity_root(self, height: int) -> bytes | None:
        header = self._blocks.header(height)
        return None if header is None else header.activity_root

    def header_hash(self, height: int) -> bytes | None:
        header = self._blocks.header(height)
        return None if header is None else header.hash

    def add(
        self, height: int, nodes: Mapping[bytes, bytes], receipts: Iterable[tuple[bytes, bytes]]
    ) -> None:
        self._db.execute_many("REPLACE INTO state_nodes VALUES (?, ?)", list(nodes.items()))
        self._db.execute_many(
            "INSERT INTO receipts VALUES (?, ?, ?, ?)",
            [(height, slot, *receipt) for slot, receipt in enumerate(receipts)],
        )

    def add_notices(
        self, height: int, notices: Iterable[tuple[bytes, bytes | None, bytes]]
    ) -> None:
        """Each is a learner, the guardian whom it names if any, and the encoded notice."""
        rows = [(learner, guardian, height, notice) for learner, guardian, notice in notices]
        self._db.execute_many("INSERT INTO notices VALUES (?, ?, ?, ?)", rows)

    def notices_for(self, guardian: bytes, limit: int) -> list[tuple[int, bytes]]:
        """The latest about every learner whom the account guards or has guarded, with heights."""
        return self._db.rows(
            "SELECT height, notice FROM notices WHERE learner IN "
            "(SELECT learner FROM notices WHERE guardian = ?) ORDER BY rowid DESC LIMIT ?",
            guardian,
            limit,
        )

    def receipt(self, transaction_hash: bytes) -> tuple[int, int, bytes] | None:
        """The height, the slot in that block and the encoded receipt."""
        sql = "SELECT height, slot, receipt FROM receipts WHERE hash = ?"
        row: tuple[int, int, bytes] | None = self._db.row(sql, transaction_hash)
        return row

    def receipts(self, heights: range) -> Iterator[tuple[int, int, bytes]]:
        return self._db.execute(
            "SELECT height, slot, receipt FROM receipts WHERE height >= ? AND height < ? "
            "ORDER BY height, slot",
            (heights.start, heights.stop),
        )
