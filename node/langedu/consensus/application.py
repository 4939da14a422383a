"""What consensus asks of the node that it runs in."""

from enum import Enum, auto
from typing import Protocol

from langedu.ledger.blocks import Outline


class Verdict(Enum):
    ACCEPT = auto()
    REJECT = auto()
    WAIT = auto()
    """The node lacks batches that the block names. It fetches them, then calls `recheck`."""


class Application(Protocol):
    """Called synchronously, about the current height only, and often: it caches its work."""

    def has_work(self) -> bool:
        """Whether anything is waiting for a block."""

    def prepare(self) -> Outline:
        """A block for this node to propose, empty if need be."""

    def process(self, outline: Outline, fresh: bool) -> Verdict:
        """The paper's valid(v). With `fresh`, the block's time must also agree with the clock."""
