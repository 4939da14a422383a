"""Finding contract transactions among blocks, most of which have none."""

from langedu.store.database import Database


def heights_of_transactions(db: Database, heights: range, limit: int) -> list[int]:
    """The height of each of the first transactions in the range."""
    sql = "SELECT height FROM receipts WHERE height >= ? AND height < ? ORDER BY height LIMIT ?"
    return db.column(sql, heights.start, heights.stop, limit)
