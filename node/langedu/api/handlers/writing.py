"""Imported records and the catalogue."""

import asyncio
import hashlib
from collections.abc import Mapping
from uuid import UUID

from msgspec import Raw

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.api.xapi.writing import attach
from langedu.errors import InvalidError
from langedu.records.attachments import attachments_of, check_attachments
from langedu.records.catalogue import Item
from langedu.records.importing.addresses import without_addresses
from langedu.records.parsing import load_statement, parse_statement
from langedu.records.statements import Statement, Version
from langedu.records.storing import same_statement
from langedu.runtime.naming import adopt_former_names, namespace_of
from langedu.runtime.node import Node
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.sdk.operations.writing import Bookmark, NameOwner
from langedu.store.drafts import Draft
from langedu.store.recorder import Outcome

handlers = Handlers()


@handlers.of(Operations.import_statements)
async def import_statements(
    caller: Caller, statements: list[Raw], dry_run: bool, contents: dict[str, bytes] | None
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
            _check_contents(one[0], contents or {})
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
        recording = node.writer.record_drafts(distinct, whole=False)
        if contents:  # queued together, the two share a transaction
            attaching = node.writer.commit(lambda: attach(node.store, [*valid.values()], contents))
            results, _ = await asyncio.gather(recording, attaching)
        else:
            results = await recording
    outcomes = dict(zip(first_with.values(), results, strict=True))
    for index in valid.keys() - outcomes.keys():
        if outcomes[firsts[index]] is not Outcome.STORED:
            outcomes[index] = recorder.sort_out([drafts[index]])[0]
        elif same_statement(valid[firsts[index]], valid[index]):
            outcomes[index] = Outcome.REPEATED
        else:
            outcomes[index] = Outcome.CONFLICTING
    for index, outcome in outcomes.items():
        if outcome is Outcome.CONFLICTING and _differs_only_in_addresses(node, valid[index]):
            outcomes[index] = Outcome.REPEATED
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


def _check_contents(statement: Statement, contents: Mapping[str, bytes]) -> None:
    """A statement may come with no content at all, as one from a file does."""
    sums = {each.sha2.lower() for each in attachments_of(statement)}
    if own := {sha2: contents[sha2] for sha2 in sums if sha2 in contents}:
        for sha2, content in own.items():
            if hashlib.new(f"sha{4 * len(sha2)}", content).hexdigest() != sha2:
                raise InvalidError(f"attachments: {sha2} is not the sum of its content")
        check_attachments([statement], own)


def _differs_only_in_addresses(node: Node, sent: Statement) -> bool:
    """From the stored statement of its id, as when one of two imports left IP addresses out."""
    found = node.store.queries.by_id(UUID(str(sent.id)).bytes)
    return found is not None and same_statement(
        without_addresses(load_statement(found.statement)), without_addresses(sent)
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
