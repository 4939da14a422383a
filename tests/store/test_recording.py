"""The recorder, the index and the queries, against a plain model of what was written."""

import random
import uuid

import msgspec
import pytest

from langedu.ledger.entries import label_of
from langedu.records.parsing import load_statement
from langedu.records.statements import Agent, Version
from langedu.runtime.history import StoredHistory
from langedu.store import postings
from langedu.store.queries import Filter
from langedu.store.recorder import Outcome, Recorder
from langedu.store.store import ReadingKeys, Store
from tests.harness import statement

ENTRY_BYTES = 2**20


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "FRESH_RECORDS", 20)
    opened = Store(tmp_path / "chain.db", ReadingKeys(1, bytes(32), (b"k" * 32,)))
    yield opened
    opened.close()


def drafts_of(store, statements):
    data, authority = msgspec.json.encode(statements), Agent(mbox="mailto:lrs@example.org")
    return store.drafter.draft_json(data, authority, Version.V1, ENTRY_BYTES)


def record(store, statements):
    with store.db.transaction():
        Recorder(store, ENTRY_BYTES).record(drafts_of(store, statements), now_us=1)


def position_of(store, sent):
    return store.queries.by_id(uuid.UUID(sent["id"]).bytes).position


@pytest.mark.parametrize("seed", range(5))
def test_queries_agree_with_a_list_across_merges_and_removals(store, seed):
    chance, kept = random.Random(seed), []
    for _ in range(25):
        names = [[chance.choice("abc") for _ in range(3)] for _ in range(chance.randint(1, 12))]
        record(store, new := [statement(*each) for each in names])
        kept += zip(names, new, strict=True)
        if chance.random() < 0.4:
            _, gone = kept.pop(chance.randrange(len(kept)))
            with store.db.transaction():
                Recorder(store, ENTRY_BYTES).withdraw([position_of(store, gone)])
        wanted = [chance.choice([None, *"abc"]) for _ in range(3)]
        forms = (
            "mailto:{}@example.org",
            "https://example.org/{}",
            "http://adlnet.gov/expapi/verbs/{}",
        )
        terms = [name and form.format(name) for name, form in zip(wanted, forms, strict=True)]
        ascending, limit = chance.random() < 0.5, chance.randint(1, 40)
        found = store.queries.open(store.queries.search(Filter(*terms, ascending=ascending), limit))
        expected = [
            sent["id"]
            for names, sent in (kept if ascending else reversed(kept))
            if all(want in (None, name) for want, name in zip(wanted, names, strict=True))
        ]
        assert [load_statement(each.statement).id for each in found] == expected[:limit]


def test_a_statement_is_new_repeated_or_conflicting(store):
    first = statement(timestamp="2024-01-01T00:00:00Z")
    record(store, [first, *(statement() for _ in range(50))])
    respelled = first | {"timestamp": "2024-01-01T01:00:00+01:00"}
    sent = (statement(), first, respelled, first | {"result": {"success": True}})
    outcomes = [Recorder(store, ENTRY_BYTES).sort_out(drafts_of(store, each))[0] for each in sent]
    assert outcomes == [Outcome.STORED, Outcome.REPEATED, Outcome.REPEATED, Outcome.CONFLICTING]


def test_a_voiding_that_comes_first_in_its_batch_goes_in_its_targets_folder(store):
    target = statement("child")
    voiding = statement("teacher", verb="voided")
    voiding["object"] = {"objectType": "StatementRef", "id": target["id"]}
    record(store, [voiding, target])
    bodies = [store.entries.body(position_of(store, each)) for each in (voiding, target)]
    assert label_of(bodies[0]).folder == label_of(bodies[1]).folder


def test_a_resource_keeps_its_title_when_a_later_record_gives_none(store):
    titled = statement()
    titled["object"]["definition"] = {"name": {"en": "Saying hello"}}
    record(store, [titled, statement()])
    assert StoredHistory(store).catalogue().title(titled["object"]["id"]) == "Saying hello"
