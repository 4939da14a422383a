"""A learner's records and names, and what plugins recommend."""

from collections.abc import Mapping
from dataclasses import asdict

import msgspec

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.ledger.entries import author_of
from langedu.records.facts import title_of
from langedu.runtime.family.aliases import add_alias
from langedu.runtime.family.guardians import Household
from langedu.runtime.family.viewing import Seen, folders_seen_by, records_in
from langedu.runtime.naming import resource_names
from langedu.runtime.node import Node
from langedu.runtime.reading import find_learner, require_learner
from langedu.sdk import models
from langedu.sdk.operations import Operations

_NEWCOMER = -1

handlers = Handlers()


@handlers.of(Operations.records)
async def records(
    caller: Caller, learner: str, source: str | None, start: int, limit: int
) -> models.Records:
    folders = folders_seen_by(caller.guardian, learner, source)
    page, total = records_in(caller.guardian, folders, slice(start, end := start + limit))
    names = resource_names(caller.node, filter(None, (seen.facts.activity for seen in page)))
    return models.Records(
        [_record(caller.node, seen, names) for seen in page], end if end < total else None
    )


@handlers.of(Operations.add_name)
async def add_name(caller: Caller, learner: str, name: str, source: str | None) -> models.Done:
    node, guardian = caller.node, caller.guardian
    message = f"{name} and {learner} now name the same learner"
    if not isinstance(guardian, Household):
        await guardian.call(guardian.require_ward(learner), name)
    elif await add_alias(node, require_learner(node.store, learner, source), name, source):
        message += ". Their open invitations have ended: invite the guardian again"
    return models.Done(message)


@handlers.of(Operations.recommend)
async def recommend(
    caller: Caller, learner: str, k: int, plugin: str, unseen: bool, source: str | None
) -> models.Recommendations:
    number = find_learner(caller.node.store, learner, source)
    suggestions = await caller.node.plugins.recommend(plugin, number or _NEWCOMER, k, unseen)
    names = resource_names(caller.node, (each.resource for each in suggestions))
    return models.Recommendations(
        [models.Recommended(names[s.resource], s.title, s.score, s.reason) for s in suggestions],
        known=number is not None,
    )


@handlers.of(Operations.plugins)
async def plugins(caller: Caller) -> models.Plugins:
    return models.Plugins(
        [models.Plugin(**asdict(each)) for each in caller.node.plugins.describe()]
    )


@handlers.of(Operations.train)
async def train(caller: Caller, plugin: str) -> models.Trained:
    return models.Trained(**asdict(await caller.node.plugins.train(plugin)))


def _record(node: Node, seen: Seen, names: Mapping[str, str]) -> models.LearnerRecord:
    statement, facts = seen.statement, seen.facts
    display = statement.verb.display or {}
    return models.LearnerRecord(
        id=str(statement.id),
        member=node.chain.members.names[author_of(seen.position)],
        height=node.store.blocks.height_at(seen.position),
        timestamp=str(statement.timestamp) if facts.timestamp_us else None,
        verb=next(iter(display.values()), facts.verb),
        resource=facts.activity and names[facts.activity],
        title=title_of(statement)
        or (facts.activity and node.store.catalogue.title(facts.activity)),
        score=facts.score,
        statement=msgspec.to_builtins(statement),
    )
