"""Proofs and transcripts."""

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.ledger.proofs import RecordProof
from langedu.ledger.spec import ChainSpec
from langedu.runtime import proving
from langedu.sdk.operations import Operations

handlers = Handlers()


@handlers.of(Operations.prove)
async def prove(
    caller: Caller, record: str, learner: str | None, recorder: str | None, source: str | None
) -> RecordProof:
    return await proving.prove(caller.guardian, record, learner, source, recorder)


@handlers.of(Operations.chain_spec)
async def chain_spec(caller: Caller) -> ChainSpec:
    return caller.node.spec
