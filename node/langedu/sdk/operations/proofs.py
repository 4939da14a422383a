"""Proofs and transcripts."""

from datetime import datetime
from typing import Any

from langedu.ledger.proofs import HexHash, RecordProof
from langedu.ledger.spec import ChainSpec
from langedu.sdk.models import Model
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import FAMILY, Id, Name


class Transcript(Model, frozen=True):
    digest: str
    """What it is revoked by. The node keeps no copy of the credential."""
    records: int
    credential: dict[str, Any]


class Standing(Model, frozen=True):
    """What the Credentials contract says of a transcript. Both are None if it knows none."""

    issued: datetime | None
    revoked: datetime | None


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

    @operation("POST", "learners/{learner}/transcripts")
    def transcript(
        self,
        learner: Name,
        records: tuple[Name, ...] = (),
        resources: tuple[Name, ...] = (),
        verbs: tuple[Name, ...] = (),
        badge: bool = False,
        source: str | None = None,
    ) -> Transcript:
        """Issue a CLR 2.0 credential of Open Badges 3.0, or with `badge` one of those alone.

        It attests this member's own records: by default, each resource's latest pass or
        completion, or else its latest score.
        """

    @operation("GET", "transcripts/{issuer}/{digest}", FAMILY)
    def transcript_standing(self, issuer: Id, digest: HexHash) -> Standing:
        """Whether the member with this id has issued a transcript, and has revoked it."""

    @operation("POST", "transcripts/{digest}/revocation")
    def revoke_transcript(self, digest: HexHash) -> Standing:
        """Revoke one of this member's transcripts, for good."""
