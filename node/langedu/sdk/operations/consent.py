"""Invitations, claims, grants and guardians."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from langedu.sdk import models
from langedu.sdk.operation import Who, operation
from langedu.sdk.operations.arguments import (
    FAMILY,
    Count,
    Days,
    Name,
    Password,
)


class ConsentOperations:
    @operation("POST", "learners/{learner}/invitations")
    def invite(
        self, learner: Name, days: Days = 14, source: str | None = None
    ) -> models.Invitation:
        """A one-time code with which a guardian claims what this node records of the learner."""

    @operation("POST", "claims", FAMILY)
    def claim(self, code: Name, name: Name | None = None) -> models.Consent:
        """Become the guardian. Claims under one `name` gather into one learner."""

    @operation("POST", "learners/{learner}/detachment")
    def detach(self, learner: Name, source: str | None = None) -> models.Done:
        """Take this node's records back from a wrong claim or a lost key. Guardians are told."""

    @operation("GET", "learners/{learner}/consent", FAMILY)
    def consent(self, learner: Name, source: str | None = None) -> models.Consent:
        """Who records the learner, who the guardians are, and who has a grant."""

    @operation("POST", "learners/{learner}/grants", FAMILY)
    def grant(
        self,
        learner: Name,
        member: Name,
        until: Annotated[datetime, Meta(tz=True)] | None = None,
        recorders: tuple[Name, ...] = (),
    ) -> models.Consent:
        """Let a member read the learner's records: all, or those of some `recorders`."""

    @operation("DELETE", "learners/{learner}/grants/{member}", FAMILY)
    def revoke(self, learner: Name, member: Name) -> models.Consent:
        """End a grant. The member drops what it read under it."""

    @operation("GET", "guardian", FAMILY)
    def wards(self) -> models.Wards:
        """The caller's card as a guardian, and the learners in their care."""

    @operation("GET", "guardian/notices", FAMILY)
    def notices(self, limit: Count = 100) -> models.Notices:
        """What has happened to the learners in the caller's care, newest first."""

    @operation("POST", "learners/{learner}/guardians", FAMILY)
    def add_guardian(self, learner: Name, card: Name, sole: bool = False) -> models.Done:
        """Add a guardian. With `sole` they replace all others, as when a learner comes of age."""

    @operation("DELETE", "learners/{learner}/guardians/{account}", FAMILY)
    def remove_guardian(self, learner: Name, account: Name) -> models.Done:
        """Remove a guardian, such as one whose key is lost. The last one cannot be removed."""

    @operation("POST", "guardians")
    def host_guardian(self, username: Name, password: Password) -> models.Done:
        """Keep a new guardian's keys on this node, sealed under their password."""

    @operation("PUT", "guardian/password", Who.GUARDIAN)
    def change_password(self, password: Password) -> models.Done:
        """Seal a hosted guardian's keys under a new password."""
