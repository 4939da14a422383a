"""The node's status and its blocks."""

from langedu.sdk import models
from langedu.sdk.operation import Who, operation
from langedu.sdk.operations.arguments import (
    FAMILY,
    Count,
    Number,
)


class ChainOperations:
    @operation("GET", "status", FAMILY | Who.TOOL)
    def status(self) -> models.Status:
        """The node's height, its backlog and what troubles it."""

    @operation("GET", "blocks")
    def blocks(self, limit: Count = 20, before: Number | None = None) -> models.Blocks:
        """The latest blocks, newest first."""

    @operation("GET", "blocks/{height}")
    def block(self, height: Number, start: Number = 0, limit: Count = 100) -> models.Block:
        """One block with a page of its activity list, opened where this node has the key."""
