"""Proofs and transcripts."""

from langedu.ledger.proofs import RecordProof
from langedu.ledger.spec import ChainSpec
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import FAMILY, Name


class ProofsOperations:
    @operation("GET", "records/{record}/proof", FAMILY)
    def prove(
        self,
        record: Name,
        learner: Name | None = None,
        recorder: Name | None = None,
        source: str | None = None,
    ) -> RecordProof:
        """Prove one standing record, by id, to someone who has only the chain spec.

        `learner` and `recorder` narrow the search, where two members have used one id.
        """

    @operation("GET", "spec", FAMILY)
    def chain_spec(self) -> ChainSpec:
        """The chain spec that this node runs on, against which proofs are checked."""
