"""Making two of this node's names one learner."""

from langedu.runtime.clock import now_ms
from langedu.runtime.family.claims import invite
from langedu.runtime.family.guardians import call_folders, joined_by, name_taken
from langedu.runtime.node import Node


async def add_alias(node: Node, learner: int, name: str, source: str | None) -> bool:
    """Return whether that ended an invitation, with which a second family could have claimed."""
    learners = node.store.learners
    # This node's names come before other members', so an alias must not hide one of theirs.
    if not learners.named(name, own_only=True) and set(learners.named(name)) - {learner}:
        raise name_taken(name)
    folders = learners.folders_of(learner)
    joined = joined_by(node, folders, name, source)
    invited = [each for each in joined if learners.may_be_claimed(each, now_ms() // 1000)]
    spoken_for = [*invited, *(each for each in joined if each.learner)]
    has_rivals = len({learners.number_of(each.id) for each in spoken_for}) > 1
    if invited and has_rivals:
        # A new invitation ends the old, and nobody gets this one's code.
        await invite(node, invited, days=1)
    await call_folders(node, folders, name, source)
    return bool(invited) and has_rivals
