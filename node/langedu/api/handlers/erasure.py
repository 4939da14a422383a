"""Erasure, its receipts, and the retention period."""

from collections.abc import Sequence

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import NotFoundError
from langedu.ledger.entries import public_folder
from langedu.runtime.family import erasing, retention
from langedu.runtime.family.hosting import Guest
from langedu.runtime.family.viewing import folders_seen_by
from langedu.runtime.node import Node
from langedu.runtime.transacting import until_level
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.store.folders import Folder

CONFIRMATION_SECONDS = 5.0

handlers = Handlers()


@handlers.of(Operations.erase)
async def erase(
    caller: Caller, learner: str, recorder: str | None, record: str | None, source: str | None
) -> models.ErasureReceipt:
    node, guardian = caller.node, caller.guardian
    folders = folders_seen_by(guardian, learner, source)
    if recorder is not None:
        member = node.chain.members.id_of(recorder)
        folders = [folder for folder in folders if folder.owner == member]
        if not folders:
            raise NotFoundError(f"{recorder} has no records of {learner} that you can see")
    if record is not None:
        height, count = await erasing.erase_record(guardian, folders, record)
        return await _receipt(node, "one record" if count == 1 else f"{count} records", height)
    height = await erasing.erase_folders(guardian, folders, whole=recorder is None)
    if isinstance(guardian, Guest):
        await guardian.drop_former_names()
    receipt = await _receipt(node, _in_words(node, folders), height)
    # A recorder confirms once it has erased the learner's group records too, in a later block.
    await until_level(node)
    for later in range(node.chain.head.height, height, -1):
        if node.store.blocks.outline(later)[0].erased:
            return await _receipt(node, receipt.erased, later)
    return receipt


@handlers.of(Operations.unpublish)
async def unpublish(caller: Caller, resources: list[str]) -> models.ErasureReceipt:
    node = caller.node
    await erasing.require_final_outbox(node)
    positions = node.store.catalogue.own_positions_about(set(resources))
    if not positions:
        raise NotFoundError("this node has published nothing about these resources")
    key, folder = node.keys.node_keys.account, public_folder(node.member)
    height = await erasing.erase_positions(node, key, folder, positions)
    return await _receipt(node, f"{len(positions):,} catalogue entries", height)


@handlers.of(Operations.erasure_receipt)
async def erasure_receipt(caller: Caller, height: int) -> models.ErasureReceipt:
    return await _receipt(caller.node, f"all that the blocks up to {height} erase", height)


@handlers.of(Operations.retention)
async def show_retention(caller: Caller, days: int | None) -> models.Retention:
    days = days or retention.period(caller.node)
    return models.Retention(days, len(retention.due(caller.node, days)))


@handlers.of(Operations.set_retention)
async def set_retention(caller: Caller, days: int | None) -> models.Retention:
    due = len(retention.due(caller.node, days))
    await retention.set_period(caller.node, days)
    return models.Retention(days, due)


def _in_words(node: Node, folders: Sequence[Folder]) -> str:
    """What became of the folders. Some were not the caller's, or were detached just in time."""

    def recorders(*, erased: bool) -> set[str]:
        owners = (f.owner for f in folders if node.store.folders.get(f.id).erased == erased)
        return {node.chain.members.names[owner] for owner in owners}

    gone, kept = recorders(erased=True), recorders(erased=False)
    # Only the recorder knew which of its unclaimed and group folders were about the learner.
    removed = gone - {each.name for each in node.chain.roster.members.values()}
    shares = {
        "all that": gone - kept - removed,
        "part of what": gone & kept | removed,
        "none of what": kept - gone,
    }
    words = ", but ".join(
        f"{share} {' and '.join(sorted(names))} recorded of the learner"
        for share, names in shares.items()
        if names
    )
    return words + "".join(
        f"; {name} has left the network, so its own copy stays, and on other nodes its sealed "
        "group records and any that nobody claimed"
        for name in sorted(removed)
    )


async def _receipt(node: Node, erased: str, height: int) -> models.ErasureReceipt:
    header_hash = node.store.blocks.outline(height)[0].hash
    answers = await node.confirmations.gather(height, CONFIRMATION_SECONDS)
    members = node.chain.roster.members.values()
    return models.ErasureReceipt(
        erased=erased,
        height=height,
        header_hash=header_hash.hex(),
        confirmations=[
            models.Confirmation(each.name, each.signing_key.hex(), answers[each.id].signature.hex())
            for each in members
            if each.id in answers
        ],
        awaited=[each.name for each in members if each.id not in answers],
        forwarded_to=sorted({url for answer in answers.values() for url in answer.forwarded_to}),
    )
