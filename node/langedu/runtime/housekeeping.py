"""The transactions that a node sends of its own accord."""

import asyncio
import logging
from contextlib import suppress

from langedu.errors import LangEduError
from langedu.runtime.family import retention
from langedu.runtime.family.claims import attach_own_folders, loose_folders
from langedu.runtime.family.erasing import erase_folder
from langedu.runtime.family.guardians import Household
from langedu.runtime.node import Node

RETENTION_SECONDS = 3_600.0
RETRY_SECONDS = 10.0
REST_SECONDS = 0.2
_AT_ONCE = 32

log = logging.getLogger(__name__)


async def keep_house(node: Node) -> None:
    household, loop = Household(node), asyncio.get_running_loop()
    enforced: tuple[int | None, float] = (None, 0.0)
    while True:
        node.stirred.clear()
        try:
            if node.is_caught_up():
                await _erase_doomed(node)
                await _attach_loose(household)
                period = retention.period(node)
                if period != enforced[0] or loop.time() > enforced[1] + RETENTION_SECONDS:
                    had_pending = node.store.outbox.pending()
                    await retention.enforce(node)
                    # What was not final yet could not be erased, so look again sooner.
                    enforced = (
                        period,
                        loop.time() - (RETENTION_SECONDS - 60 if had_pending else 0),
                    )
        except* LangEduError as errors:
            log.warning("housekeeping is put off: %s", errors.exceptions[0])
            await asyncio.sleep(RETRY_SECONDS)
        await asyncio.sleep(REST_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(RETRY_SECONDS):
                await node.stirred.wait()


async def _erase_doomed(node: Node) -> None:
    while doomed := node.store.learners.doomed()[:_AT_ONCE]:
        async with asyncio.TaskGroup() as tasks:
            for folder in doomed:
                tasks.create_task(erase_folder(node, node.keys.node_keys.account, folder))


async def _attach_loose(household: Household) -> None:
    for learner in {folder.learner for folder in household.guarded_folders()}:
        if learner and loose_folders(household.node, learner) and household.guards(learner):
            await attach_own_folders(household, learner)
