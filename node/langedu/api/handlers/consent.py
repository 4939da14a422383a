"""Invitations, claims, grants and guardians."""

from datetime import datetime

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import ForbiddenError, InvalidError, NotFoundError
from langedu.evm import consent
from langedu.evm.machine import RevertedError
from langedu.ledger.entries import owner_of
from langedu.records.times import datetime_of
from langedu.runtime.family import claims
from langedu.runtime.family.codes import Card, Invitation, from_text, to_text
from langedu.runtime.family.guardians import Guardian
from langedu.runtime.family.hosting import Guest
from langedu.runtime.family.notices import notices_to
from langedu.runtime.family.sharing import decide
from langedu.runtime.family.viewing import folders_seen_by
from langedu.runtime.reading import require_learner
from langedu.sdk import models
from langedu.sdk.operations import Operations
from langedu.store.tools import is_tool

_NOTICES = {
    consent.NoticeKind.CLAIMED: "{guardian} claimed what {recorder} records",
    consent.NoticeKind.DETACHED: "{recorder} took its records out of the guardians' care",
    consent.NoticeKind.GUARDIAN_ADDED: "{guardian} became a guardian",
    consent.NoticeKind.GUARDIAN_REMOVED: "{guardian} stopped being a guardian",
    consent.NoticeKind.GRANTED: "{member} was granted the records",
    consent.NoticeKind.REVOKED: "the grant to {member} was revoked",
    consent.NoticeKind.LEARNER_ERASED: "the learner was erased",
    consent.NoticeKind.FOLDER_ERASED: "all that {recorder} recorded was erased",
    consent.NoticeKind.RECORDS_ERASED: "{count} of the records that {recorder} made were erased",
}

_LAST_SECOND = 253_402_300_799
"""Of the year 9999. The contract takes later expiries than a date can show."""

handlers = Handlers()


@handlers.of(Operations.invite)
async def invite(caller: Caller, learner: str, days: int, source: str | None) -> models.Invitation:
    node = caller.node
    folders = claims.own_folders(node, require_learner(node.store, learner, source))
    invitation, expiry = await claims.invite(node, folders, days)
    return models.Invitation(to_text(invitation), _moment(expiry))


@handlers.of(Operations.claim)
async def claim(caller: Caller, code: str, name: str | None) -> models.Consent:
    ward = await claims.claim(caller.guardian, from_text(code, Invitation), name)
    return _consent(caller.guardian, ward, name)


@handlers.of(Operations.detach)
async def detach(caller: Caller, learner: str, source: str | None) -> models.Done:
    node = caller.node
    await claims.detach(
        node, claims.own_folders(node, require_learner(node.store, learner, source))
    )
    return models.Done(
        f"what this node records of {learner} has no guardian now: invite the right one"
    )


@handlers.of(Operations.consent)
async def show_consent(caller: Caller, learner: str, source: str | None) -> models.Consent:
    folders = folders_seen_by(caller.guardian, learner, source)
    if pseudonym := next((folder.learner for folder in folders if folder.learner), None):
        return _consent(caller.guardian, pseudonym, learner)
    return models.Consent(learner, [caller.node.chain.members.names[caller.node.member]], [], [])


@handlers.of(Operations.grant)
async def grant(
    caller: Caller, learner: str, member: str, until: datetime | None, recorders: tuple[str, ...]
) -> models.Consent:
    ward, roster = caller.guardian.require_ward(learner), caller.node.chain.roster
    expiry = max(int(until.timestamp()), 1) if until else 0
    covered = [roster.named(recorder).id for recorder in recorders]
    await decide(
        caller.guardian, ward, consent.grant(ward, roster.named(member).id, expiry, covered)
    )
    return _consent(caller.guardian, ward, learner)


@handlers.of(Operations.revoke)
async def revoke(caller: Caller, learner: str, member: str) -> models.Consent:
    ward = caller.guardian.require_ward(learner)
    call = consent.revoke(ward, caller.node.chain.members.id_of(member))
    try:
        await decide(caller.guardian, ward, call)
    except RevertedError as error:
        if error.name == "NoGrant":
            raise InvalidError(f"{member} holds no grant for {learner}") from error
        raise
    return _consent(caller.guardian, ward, learner)


@handlers.of(Operations.wards)
async def wards(caller: Caller) -> models.Wards:
    guardian = caller.guardian
    learners = [_consent(guardian, ward) for ward in guardian.wards()]
    return models.Wards(_hex(guardian.card.account), to_text(Card(1, *guardian.card)), learners)


@handlers.of(Operations.notices)
async def notices(caller: Caller, limit: int) -> models.Notices:
    guardian, store, names = caller.guardian, caller.node.store, caller.node.chain.members.names
    told = []
    for height, notice in notices_to(guardian)[:limit]:
        text = _NOTICES[notice.kind].format(
            guardian="you" if notice.guardian == guardian.card.account else _hex(notice.guardian),
            recorder=names.get(owner_of(notice.folder or b"")),
            member=names.get(notice.member or 0),
            count=len(notice.positions),
        )
        time = datetime_of(store.blocks.headers(range(height, height + 1))[0].time_ms * 1000)
        told.append(models.Notice(time, guardian.name_of(notice.learner), text))
    return models.Notices(told)


@handlers.of(Operations.add_guardian)
async def add_guardian(caller: Caller, learner: str, card: str, sole: bool) -> models.Done:
    ward, shown = caller.guardian.require_ward(learner), from_text(card, Card)
    newcomer = consent.Guardian(shown.account, shown.encryption_key)
    await decide(
        caller.guardian, ward, (consent.transfer if sole else consent.add_guardian)(ward, newcomer)
    )
    done = f"{_hex(shown.account)} is now {'the only' if sole else 'a'} guardian of {learner}"
    return _with_grants(caller.guardian, ward, done) if sole else models.Done(done)


@handlers.of(Operations.remove_guardian)
async def remove_guardian(caller: Caller, learner: str, account: str) -> models.Done:
    ward = caller.guardian.require_ward(learner)
    for guardian in consent.learner(caller.node.chain.view(), ward).guardians:
        if _hex(guardian.account) == account.lower():
            await decide(caller.guardian, ward, consent.remove_guardian(ward, guardian.account))
            done = f"{account} is no longer a guardian of {learner}"
            return _with_grants(caller.guardian, ward, done)
    raise NotFoundError(f"{account} is no guardian of {learner}: `langedu consent` lists them")


@handlers.of(Operations.host_guardian)
async def host_guardian(caller: Caller, username: str, password: str) -> models.Done:
    if ":" in username or is_tool(username) or username.casefold() == caller.username.casefold():
        raise InvalidError("a username cannot hold a colon, start with tool-, or be the operator's")
    if caller.node.config.light:
        raise InvalidError("a light node keeps only its own learners' records, so it hosts nobody")
    await Guest.create(caller.node, username, password)
    return models.Done(f"{username} can now sign in to this node as a guardian")


@handlers.of(Operations.change_password)
async def change_password(caller: Caller, password: str) -> models.Done:
    if not isinstance(caller.guardian, Guest):
        raise ForbiddenError("only a hosted guardian has such a password")
    await caller.guardian.change_password(password)
    return models.Done("the password is changed")


def _with_grants(viewer: Guardian, pseudonym: bytes, done: str) -> models.Done:
    """A grant outlasts the guardian who gave it, who may have been a thief."""
    if members := ", ".join(each.member for each in _consent(viewer, pseudonym).grants):
        return models.Done(f"{done}. Grants still stand, until a guardian revokes them: {members}")
    return models.Done(f"{done}. No grants stand")


def _consent(viewer: Guardian, pseudonym: bytes, name: str | None = None) -> models.Consent:
    chain = viewer.node.chain
    learner, names = consent.learner(chain.view(), pseudonym), chain.members.names
    return models.Consent(
        learner=name or viewer.name_of(pseudonym),
        recorders=sorted({names[owner_of(folder)] for folder in learner.folders}),
        guardians=[_hex(guardian.account) for guardian in learner.guardians],
        grants=[
            models.Grant(
                names[each.member],
                _moment(each.expiry) if each.expiry else None,
                [names.get(recorder, str(recorder)) for recorder in each.recorders],
            )
            for each in learner.grants
        ],
    )


def _moment(seconds: int) -> datetime:
    return datetime_of(min(seconds, _LAST_SECOND) * 1_000_000)


def _hex(account: bytes | None) -> str:
    return f"0x{(account or b'').hex()}"
