"""Erasure, its receipts, and the retention period."""

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import NotFoundError
from langedu.ledger.entries import public_folder
from langedu.runtime.family import erasing, retention
from langedu.runtime.family.viewing import folders_seen_by
from langedu.runtime.forwarding import destinations
from langedu.runtime.node import Node
from langedu.sdk import models
from langedu.sdk.operations import Operations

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
        height = await erasing.erase_record(guardian, folders, record)
        return await _receipt(node, "one record", height)
    height = await erasing.erase_folders(guardian, folders, whole=recorder is None)
    erased = {each.owner for each in folders if node.store.folders.get(each.id).erased}
    recorders = " and ".join(sorted(node.chain.members.names[member] for member in erased))
    return await _receipt(node, f"all that {recorders} recorded of the learner", height)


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


async def _receipt(node: Node, erased: str, height: int) -> models.ErasureReceipt:
    header_hash = node.store.blocks.outline(height)[0].hash
    signatures = await node.confirmations.gather(height, CONFIRMATION_SECONDS)
    members = node.chain.roster.members.values()
    return models.ErasureReceipt(
        erased=erased,
        height=height,
        header_hash=header_hash.hex(),
        confirmations=[
            models.Confirmation(each.name, each.signing_key.hex(), signatures[each.id].hex())
            for each in members
            if each.id in signatures
        ],
        awaited=[each.name for each in members if each.id not in signatures],
        forwarded_to=destinations(node),
    )
