"""Asking the chain to erase. Each function returns the height at which it is done."""

from collections.abc import Sequence

from langedu.errors import ForbiddenError, NotFoundError, UnavailableError
from langedu.evm import consent
from langedu.evm.abi import Call
from langedu.evm.machine import RevertedError
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.family.viewing import Seen, open_all
from langedu.runtime.node import Node
from langedu.runtime.transacting import transact, until_outbox_is_final
from langedu.store.folders import Folder


async def erase_folders(caller: Guardian, folders: Sequence[Folder], *, whole: bool) -> int:
    """Erase those that are the caller's to erase. With `whole`, a ward's pseudonym goes too."""
    node = caller.node
    keys = {folder: key for folder in folders if (key := _eraser_key(caller, folder))}
    if not keys:
        raise ForbiddenError("only a guardian, or the member that recorded them, can erase records")
    height = 0
    for learner in {folder.learner for folder in keys}:
        if whole and learner and caller.guards(learner):
            final = await transact(node, caller.keys.account, consent.erase_learner(learner))
            height = final.height
    for folder, key in keys.items():
        height = max(height, await erase_folder(node, key, folder))
    return height


async def erase_folder(node: Node, private_key: bytes, folder: Folder) -> int:
    def is_erased() -> bool:
        return node.store.folders.get(folder.id).erased

    try:
        if not is_erased():
            return (await transact(node, private_key, consent.erase_folder(folder.name))).height
    except RevertedError:
        # The node's own housekeeping may have asked for the same in the meantime.
        if not is_erased():
            raise
    return node.chain.head.height


async def erase_record(
    caller: Guardian, folders: Sequence[Folder], record_id: str
) -> tuple[int, int]:
    """Return also how many records went: two members may have used one id.

    A record and a statement that voids it go together, so that no voided record comes back.
    """
    node = caller.node

    def find() -> list[tuple[Folder, int]]:
        seen = list(open_all(caller, folders))
        named = {_subject(e) for e in seen if str(e.statement.id).lower() == record_id.lower()}
        return [(each.folder, each.position) for each in seen if _subject(each) in named]

    found = find()
    while any(position in node.store.outbox.span for _, position in found):
        await require_final_outbox(node)
        found = find()
    if not found:
        raise NotFoundError(f"this learner has no record {record_id}")
    height = count = 0
    for folder in dict(found):
        if key := _eraser_key(caller, folder):
            positions = [position for each, position in found if each == folder]
            height = await erase_positions(node, key, folder.name, positions)
            count += len(positions)
    if not count:
        raise ForbiddenError("only a guardian, or the member that recorded it, can erase a record")
    return height, count


async def erase_positions(
    node: Node, private_key: bytes, folder: bytes, positions: Sequence[int]
) -> int:
    calls: list[Call] = [
        consent.erase_records(folder, positions[start : start + consent.MAX_POSITIONS])
        for start in range(0, len(positions), consent.MAX_POSITIONS)
    ]
    return max([(await transact(node, private_key, call)).height for call in calls])


async def require_final_outbox(node: Node) -> None:
    """The chain erases single entries by position, which only final ones are sure to keep."""
    if not await until_outbox_is_final(node):
        raise UnavailableError("it is not final yet, so it cannot be erased yet: try again later")


def _subject(seen: Seen) -> tuple[int, bytes | None]:
    """The record that this is, or that it voids."""
    return seen.folder.owner, seen.facts.target if seen.facts.voids else seen.facts.id


def _eraser_key(caller: Guardian, folder: Folder) -> bytes | None:
    node = caller.node
    if folder.learner and caller.guards(folder.learner):
        return caller.keys.account
    if isinstance(caller, Household) and folder.owner == node.member:
        return node.keys.node_keys.account
    return None
