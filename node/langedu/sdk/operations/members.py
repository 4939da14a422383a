"""The members, and the validators' votes on them."""

from langedu.ledger.spec import Founder
from langedu.sdk import models
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import (
    Id,
    Name,
)


class MembersOperations:
    @operation("GET", "members")
    def members(self) -> models.Members:
        """The members, and the open proposals."""

    @operation("POST", "proposals/admission")
    def propose_admission(self, member: Founder) -> models.Proposal:
        """Propose a new member. A validator's proposal counts as its vote."""

    @operation("POST", "proposals/removal")
    def propose_removal(self, member: Name) -> models.Proposal:
        """Propose that a member leave the network."""

    @operation("POST", "proposals/validator")
    def propose_validator(self, member: Name, validator: bool) -> models.Proposal:
        """Propose that a member start or stop voting on blocks."""

    @operation("POST", "proposals/keys")
    def propose_keys(self, member: Founder) -> models.Proposal:
        """Propose new keys for the member of that name, whose old ones are lost or stolen."""

    @operation("POST", "proposals/{proposal}/votes")
    def vote(self, proposal: Id) -> models.Proposal:
        """Approve a proposal. It takes effect once over two thirds of the validators have."""

    @operation("DELETE", "proposals/{proposal}")
    def cancel_proposal(self, proposal: Id) -> models.Proposal:
        """Withdraw one of this member's proposals."""

    @operation("PUT", "members/self/endpoint")
    def set_endpoint(self, endpoint: str) -> models.Done:
        """Tell the members where to reach this node. It takes no vote."""
