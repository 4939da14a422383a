"""A learner's records as a caller may see them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from langedu.errors import InvalidError
from langedu.ledger.entries import Kind, label_of
from langedu.records.facts import Facts, facts_of
from langedu.records.parsing import load_statement
from langedu.records.statements import Statement
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.reading import folders_about, require_learner
from langedu.store.folders import Folder
from langedu.store.intake import stored_statement


class Seen(NamedTuple):
    position: int
    folder: Folder
    statement: Statement
    facts: Facts


def folders_seen_by(viewer: Guardian, name: str, source: str | None = None) -> list[Folder]:
    store = viewer.node.store
    if isinstance(viewer, Household):
        return folders_about(store, require_learner(store, name, source))
    return store.folders.of_learner(viewer.require_ward(name))


def records_in(viewer: Guardian, folders: Sequence[Folder], page: slice) -> tuple[list[Seen], int]:
    """A page of the standing records, oldest first, and how many there are in all."""
    if not isinstance(viewer, Household):
        everything = list(open_all(viewer, folders))
        voided = {(e.folder.owner, e.facts.target) for e in everything if e.facts.voids}
        standing = [
            e for e in everything if e.facts.voids or (e.folder.owner, e.facts.id) not in voided
        ]
        standing.sort(key=lambda each: (each.facts.timestamp_us, each.position))
        return standing[page], len(standing)
    queries, by_id = viewer.node.store.queries, {folder.id: folder for folder in folders}
    sequences = queries.in_folders(folders)
    opened = [(found, load_statement(found.statement)) for found in queries.open(sequences[page])]
    return [Seen(f.position, by_id[f.folder], s, facts_of(s)) for f, s in opened], len(sequences)


def open_all(viewer: Guardian, folders: Sequence[Folder]) -> Iterator[Seen]:
    """Go past the index, which holds nothing of what a guest may read."""
    entries = viewer.node.store.entries
    for folder in folders:
        for position, body in entries.bodies(entries.in_folder(folder)).items():
            if label_of(body).kind == Kind.RECORD:
                with suppress(InvalidError):
                    statement = stored_statement(viewer.keyring.open(body))
                    yield Seen(position, folder, statement, facts_of(statement))
