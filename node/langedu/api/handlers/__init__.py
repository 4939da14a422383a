"""The handlers of /api. `langedu.sdk.operations` documents each."""

from langedu.api.handlers import (
    accounts,
    chain,
    consent,
    erasure,
    learners,
    members,
    proofs,
    tools,
    transfer,
    writing,
)
from langedu.api.routing import Handlers

ALL = Handlers()
for _module in (
    accounts,
    chain,
    consent,
    erasure,
    learners,
    members,
    proofs,
    tools,
    transfer,
    writing,
):
    ALL.update(_module.handlers)
