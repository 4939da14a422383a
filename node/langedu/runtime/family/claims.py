"""Invitations, and the claims that put a recorder's folders in a guardian's care."""

import secrets
from collections.abc import Sequence

from langedu.errors import ConflictError, ForbiddenError, InvalidError
from langedu.evm import consent
from langedu.evm.transactions import account_of
from langedu.ledger.entries import owner_of
from langedu.runtime.clock import now_ms
from langedu.runtime.family.codes import Invitation
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.node import Node
from langedu.runtime.reading import NUMBERED
from langedu.runtime.transacting import catch_up, transact, until, until_sent_are_final
from langedu.store.folders import Folder
from langedu.store.learners import Tag

DAY_SECONDS = 86_400
KEY_WAIT_SECONDS = 5.0


def own_folders(node: Node, learner: int) -> list[Folder]:
    folders = _recorded_here(node, learner)
    if not folders:
        raise ForbiddenError("this node has recorded nothing about this learner")
    return folders


async def invite(node: Node, folders: Sequence[Folder], days: int) -> tuple[Invitation, int]:
    """Register a one-time key for those that are unclaimed. Return it with its expiry."""
    names = tuple(folder.name for folder in folders if folder.learner is None)
    if not names:
        raise ConflictError(
            "a guardian has claimed this learner, and only they can add another. "
            "After a wrong claim or a lost key, use `langedu detach` first"
        )
    key, expiry = secrets.token_bytes(32), now_ms() // 1000 + days * DAY_SECONDS

    def note() -> None:
        for name in names:
            node.store.learners.note_invitation(node.store.folders.ensure(name), expiry)

    await node.writer.commit(note)
    for name in names:
        await transact(
            node, node.keys.node_keys.account, consent.invite(name, account_of(key), expiry)
        )
    return Invitation(1, node.spec.chain_id, key, names, node.chain.head.height), expiry


async def claim(guardian: Guardian, invitation: Invitation, name: str | None) -> bytes:
    node = guardian.node
    if invitation.chain_id != node.spec.chain_id:
        raise InvalidError("the invitation is for another network")
    await catch_up(node, invitation.height)
    await until_sent_are_final(node, guardian.card.account)
    known = guardian.ward_named(name, own_only=True) if name else None
    if name and known is None:
        guardian.check_free(name)
    done = _claimed_before(guardian, invitation)
    if done.keys() >= set(invitation.folders):
        # Only a claim that was cut short before the ward got a name has anything left to do.
        called = guardian.name_of(done[invitation.folders[0]])
        if known or not name or not called.startswith(NUMBERED):
            raise InvalidError(f"you have already claimed this invitation: the learner is {called}")
    learner = await _redeem(guardian, invitation, known)
    if name and not name.startswith(NUMBERED):
        await guardian.call(learner, name)
    if isinstance(guardian, Household):
        await attach_own_folders(guardian, learner)
    if owner_of(invitation.folders[0]) in node.peers.connected | {node.member}:
        claimed = map(node.store.folders.ensure, invitation.folders)
        keyed = [folder for folder in claimed if node.store.entries.envelopes(folder)]
        await until(node, lambda: all(map(guardian.keyring.holds_any, keyed)), KEY_WAIT_SECONDS)
    return learner


async def attach_own_folders(household: Household, learner: bytes) -> None:
    """Put what a home records of its own child with the rest, for grants and erasure to cover."""
    node = household.node
    async with node.attaching:
        if loose := loose_folders(node, learner):
            invitation, _ = await invite(node, loose, days=1)
            await _redeem(household, invitation, learner)


def loose_folders(node: Node, learner: bytes) -> list[Folder]:
    """This node's unclaimed folders about a claimed learner."""
    claimed = node.store.folders.of_learner(learner)
    folders = _recorded_here(node, claimed[0].id) if claimed else []
    return [each for each in folders if each.learner is None]


async def detach(node: Node, folders: Sequence[Folder]) -> None:
    claimed = [folder for folder in folders if folder.learner]
    if not claimed:
        raise ConflictError("no guardian has claimed what this node records of this learner")
    for folder in claimed:
        await transact(node, node.keys.node_keys.account, consent.detach(folder.name))


def _recorded_here(node: Node, learner: int) -> list[Folder]:
    learners = node.store.learners
    own = (each for each in learners.folders_of(learner) if each.owner == node.member)
    return [each for each in own if not learners.has(each, Tag.DOOMED)]


def _claimed_before(guardian: Guardian, invitation: Invitation) -> dict[bytes, bytes]:
    """The invitation's folders that are in this guardian's care, each with its learner."""
    folders = filter(None, map(guardian.node.store.folders.find, invitation.folders))
    return {f.name: f.learner for f in folders if f.learner and guardian.guards(f.learner)}


async def _redeem(guardian: Guardian, invitation: Invitation, learner: bytes | None) -> bytes:
    node, card = guardian.node, guardian.card
    # A claim of several folders that was cut short goes on where it stopped.
    done = _claimed_before(guardian, invitation)
    remaining = [name for name in invitation.folders if name not in done]
    learner = learner or next(iter(done.values()), None) or consent.new_learner(card.account)
    for folder in remaining:
        signature = consent.sign_claim(invitation.key, invitation.chain_id, folder, learner, card)
        call = consent.claim(folder, learner, card.encryption_key, signature)
        await transact(node, guardian.keys.account, call)
    return learner
