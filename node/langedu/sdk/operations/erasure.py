"""Erasure, its receipts, and the retention period."""

from langedu.sdk import models
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import (
    FAMILY,
    Days,
    Name,
    Number,
)


class ErasureOperations:
    @operation("POST", "learners/{learner}/erasure", FAMILY)
    def erase(
        self,
        learner: Name,
        recorder: Name | None = None,
        record: Name | None = None,
        source: str | None = None,
    ) -> models.ErasureReceipt:
        """Erase a learner from every node, or one `recorder`'s folder, or one `record` by id.

        A guardian can erase any of these. Any other caller erases only what this node recorded.
        """

    @operation("POST", "catalogue/removal")
    def unpublish(self, resources: list[Name]) -> models.ErasureReceipt:
        """Erase resources that this node published, by IRI, with its links to and from them."""

    @operation("GET", "erasures/{height}", FAMILY)
    def erasure_receipt(self, height: Number) -> models.ErasureReceipt:
        """Gather again the members' confirmations that they have applied an erasing block."""

    @operation("GET", "retention")
    def retention(self, days: Days | None = None) -> models.Retention:
        """The retention period, or a dry run of another: how many records it would erase."""

    @operation("PUT", "retention")
    def set_retention(self, days: Days | None) -> models.Retention:
        """From now on erase this node's own records at that age. None keeps them for good."""
