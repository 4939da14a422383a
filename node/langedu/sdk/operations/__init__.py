"""Everything that /api offers. The clients, the node's routes and OpenAPI all come from here.

A learner is named as its user wrote it. `source` tells apart two that share a name.
"""

from langedu.sdk.operations.accounts import AccountsOperations
from langedu.sdk.operations.chain import ChainOperations
from langedu.sdk.operations.consent import ConsentOperations
from langedu.sdk.operations.erasure import ErasureOperations
from langedu.sdk.operations.learners import LearnersOperations
from langedu.sdk.operations.members import MembersOperations
from langedu.sdk.operations.proofs import ProofsOperations
from langedu.sdk.operations.tools import ToolsOperations
from langedu.sdk.operations.transfer import TransferOperations
from langedu.sdk.operations.writing import WritingOperations


class Operations(
    AccountsOperations,
    ChainOperations,
    ConsentOperations,
    ErasureOperations,
    LearnersOperations,
    MembersOperations,
    ProofsOperations,
    ToolsOperations,
    TransferOperations,
    WritingOperations,
):
    pass
