"""Learners by name, and their records."""

from collections.abc import Iterator
from pathlib import Path

from langedu.errors import ConflictError, NotFoundError
from langedu.ledger.encoding import Packed, encode
from langedu.ledger.entries import public_folder
from langedu.records.facts import facts_of
from langedu.records.names import source_of
from langedu.records.parsing import load_statement
from langedu.store.folders import Folder
from langedu.store.learners import Tag
from langedu.store.store import ReadingKeys, Store

NUMBERED = "learner:"


class HistorySettings(Packed, frozen=True):
    database: str
    keys: ReadingKeys


def history_settings(database: Path, keys: ReadingKeys) -> bytes:
    return encode(HistorySettings(str(database.resolve()), keys))


def find_learner(
    store: Store, name: str, source: str | None = None, *, own_only: bool = False
) -> int | None:
    """The learner with this name, if any. A name that fits two is an error that lists them."""
    learners = store.learners.named(name, own_only=own_only)
    number = name.removeprefix(NUMBERED)
    if not learners and number != name and number.isdecimal() and len(number) < 19:
        first = store.learners.folders_of(int(number))[:1]
        learners = [folder.id for folder in first if _is_about_one(store, folder)]
    if source is not None:
        learners = [n for n in learners if source in map(source_of, _agents(store, n))]
    if len(learners) > 1:
        choices = "; ".join(
            f"{NUMBERED}{n} ({', '.join(_agents(store, n))})" for n in learners[:20]
        )
        raise ConflictError(
            f"{name!r} fits {len(learners)} learners: {choices}. Use one of those, or --source"
        )
    return learners[0] if learners else None


def require_learner(store: Store, name: str, source: str | None = None) -> int:
    learner = find_learner(store, name, source)
    if learner is None:
        raise NotFoundError(f"this node knows no learner named {name!r}")
    return learner


def folders_about(store: Store, learner: int) -> list[Folder]:
    """The learner's folders, and this node's that are about them together with others."""
    folders = store.learners.folders_of(learner)
    return folders + store.learners.joint_folders(folders)


def _is_about_one(store: Store, folder: Folder) -> bool:
    return folder.name != public_folder(folder.owner) and not store.learners.has(folder, Tag.PARTY)


def _agents(store: Store, learner: int) -> Iterator[str]:
    for folder in store.learners.folders_of(learner):
        opened = (f for s in store.queries.in_folders([folder]) for f in store.queries.open([s]))
        facts = (facts_of(load_statement(found.statement)) for found in opened)
        # A voiding statement lies in its target's folder, whoever its actor is.
        yield from next((each.learners for each in facts if not each.voids), ())
