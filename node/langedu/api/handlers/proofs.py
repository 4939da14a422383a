"""Proofs and transcripts."""

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import NotFoundError
from langedu.evm import credentials
from langedu.ledger.proofs import RecordProof
from langedu.ledger.spec import ChainSpec
from langedu.records.times import datetime_of
from langedu.runtime import proving, transcripts
from langedu.runtime.family.viewing import folders_seen_by, records_in
from langedu.runtime.transacting import transact
from langedu.sdk.operations import Operations
from langedu.sdk.operations.proofs import Standing, Transcript

handlers = Handlers()


@handlers.of(Operations.prove)
async def prove(
    caller: Caller, record: str, learner: str | None, recorder: str | None, source: str | None
) -> RecordProof:
    return await proving.prove(caller.guardian, record, learner, source, recorder)


@handlers.of(Operations.chain_spec)
async def chain_spec(caller: Caller) -> ChainSpec:
    return caller.node.spec


@handlers.of(Operations.transcript)
async def transcript(
    caller: Caller,
    learner: str,
    records: tuple[str, ...],
    resources: tuple[str, ...],
    verbs: tuple[str, ...],
    badge: bool,
    source: str | None,
) -> Transcript:
    folders = folders_seen_by(caller.guardian, learner, source)
    standing, _ = records_in(caller.guardian, folders, slice(None))
    choice = transcripts.Choice(records, resources, verbs)
    chosen = transcripts.choose(caller.node, standing, choice)
    digest, credential = await transcripts.issue(caller.node, chosen, as_badge=badge)
    return Transcript(digest.hex(), len(chosen), credential)


@handlers.of(Operations.transcript_standing)
async def transcript_standing(caller: Caller, issuer: int, digest: str) -> Standing:
    _, *times = credentials.status_of(caller.node.chain.view(), issuer, bytes.fromhex(digest))
    return Standing(*(datetime_of(seconds * 10**6) if seconds else None for seconds in times))


@handlers.of(Operations.revoke_transcript)
async def revoke_transcript(caller: Caller, digest: str) -> Standing:
    node = caller.node
    standing = await transcript_standing(caller, node.member, digest)
    if not standing.issued:
        raise NotFoundError("this member has issued no such transcript: only its issuer can revoke")
    if not standing.revoked:
        await transact(node, node.keys.node_keys.account, credentials.revoke(bytes.fromhex(digest)))
    return await transcript_standing(caller, node.member, digest)
