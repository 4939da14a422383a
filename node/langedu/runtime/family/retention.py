"""Erasing this node's own records once they reach an age."""

import asyncio
from collections import defaultdict

from langedu.runtime.clock import now_us
from langedu.runtime.family.erasing import erase_positions
from langedu.runtime.node import Node
from langedu.runtime.reading import folders_about
from langedu.store.store import Store

_SETTING = "retention days"
_DAY_US = 86_400_000_000
_AT_ONCE = 32


def period(node: Node) -> int | None:
    return node.store.db.setting(_SETTING) or None


async def set_period(node: Node, days: int | None) -> None:
    await node.writer.commit(lambda: node.store.db.set_setting(_SETTING, days or 0))


def due(node: Node, days: int | None) -> list[tuple[int, int]]:
    """The folder and position of each record that is older."""
    return node.store.queries.own_before(now_us() - days * _DAY_US) if days else []


async def enforce(node: Node) -> None:
    store, outbox = node.store, node.store.outbox.span
    by_folder: dict[int, list[int]] = defaultdict(list)
    for folder_id, position in due(node, period(node)):
        if position not in outbox:
            by_folder[folder_id].append(position)
    at_once = asyncio.Semaphore(_AT_ONCE)

    async def erase(folder_id: int, positions: list[int]) -> None:
        async with at_once:
            folder = store.folders.get(folder_id)
            await erase_positions(node, node.keys.node_keys.account, folder.name, positions)
            await node.writer.commit(lambda: _doom_if_empty(store, folder_id))

    async with asyncio.TaskGroup() as tasks:
        for item in by_folder.items():
            tasks.create_task(erase(*item))


def _doom_if_empty(store: Store, folder_id: int) -> None:
    """With a learner's last record their name goes, unless a guardian relies on it."""
    for learner in (folder_id, *store.learners.parties_to(folder_id)):
        folders = folders_about(store, learner)
        if not (any(each.learner for each in folders) or store.queries.in_folders(folders)):
            store.learners.doom(folders)
