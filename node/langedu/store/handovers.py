"""The blocks that change the validators, listed so that a proof need not scan for them."""

from langedu.store.database import Database


def add(db: Database, height: int) -> None:
    db.execute("INSERT INTO handovers VALUES (?)", (height,))


def before(db: Database, height: int) -> list[int]:
    return db.column("SELECT height FROM handovers WHERE height < ? ORDER BY height", height)
