"""Imported records and the catalogue."""

from msgspec import Raw

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import InvalidError
from langedu.records.catalogue import Item
from langedu.records.parsing import parse_statement
from langedu.records.statements import Statement, Version
from langedu.records.storing import same_statement
from langedu.runtime.naming import adopt_former_names, namespace_of
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.sdk.operations.writing import Bookmark, NameOwner
from langedu.store.drafts import Draft
from langedu.store.recorder import Outcome

handlers = Handlers()


@handlers.of(Operations.import_statements)
async def import_statements(
    caller: Caller, statements: list[Raw], dry_run: bool
) -> models.Imported:
    node, recorder = caller.node, caller.node.chain.recorder
    entry_bytes = node.spec.limits.entry_bytes
    valid: dict[int, Statement] = {}
    drafts: dict[int, Draft] = {}
    authority, refused = caller.authority, []
    for index, raw in enumerate(statements):
        try:
            # xAPI 2.0 allows all that 1.0.3 does, and 1.0.3 leaves timestamps as written.
            one = [parse_statement(bytes(raw), Version.V2)]
            (drafts[index],) = node.store.drafter.draft(one, authority, Version.V1, entry_bytes)
            valid[index] = one[0]
        except InvalidError as error:
            refused.append(models.Refusal(index, str(error)))
    first_with: dict[str, int] = {}
    firsts = {i: first_with.setdefault(d.statement_id.lower(), i) for i, d in drafts.items()}
    distinct = [drafts[index] for index in first_with.values()]
    if dry_run:
        results = recorder.sort_out(distinct)
    else:
        adopt_former_names(node, valid.values())
        results = await node.writer.record_drafts(distinct, whole=False)
    outcomes = dict(zip(first_with.values(), results, strict=True))
    for index in valid.keys() - outcomes.keys():
        if outcomes[firsts[index]] is not Outcome.STORED:
            outcomes[index] = recorder.sort_out([drafts[index]])[0]
        elif same_statement(valid[firsts[index]], valid[index]):
            outcomes[index] = Outcome.REPEATED
        else:
            outcomes[index] = Outcome.CONFLICTING
    refused += [
        models.Refusal(index, f"id: another statement has the id {valid[index].id}", conflict=True)
        for index, outcome in outcomes.items()
        if outcome is Outcome.CONFLICTING
    ]
    count = list(outcomes.values()).count
    return models.Imported(
        count(Outcome.STORED),
        count(Outcome.REPEATED),
        count(Outcome.ERASED),
        sorted(refused, key=lambda refusal: refusal.index),
    )


@handlers.of(Operations.publish)
async def publish(caller: Caller, items: list[Item]) -> models.Published:
    stored = await caller.node.writer.publish(items)
    return models.Published(stored, skipped=len(items) - stored)


@handlers.of(Operations.name_owner)
async def name_owner(caller: Caller) -> NameOwner:
    namespace = namespace_of(caller.node)
    return NameOwner(int(namespace.chain_id), namespace.member)


@handlers.of(Operations.bookmark)
async def bookmark(caller: Caller, key: str) -> Bookmark:
    return Bookmark(caller.node.store.db.setting(f"bookmark {key}") or 0)


@handlers.of(Operations.set_bookmark)
async def set_bookmark(caller: Caller, key: str, stored_us: int) -> Bookmark:
    db = caller.node.store.db
    await caller.node.writer.commit(lambda: db.set_setting(f"bookmark {key}", stored_us))
    return Bookmark(stored_us)
