"""What the nodes were asked, and what they answered. An unanswered request may have happened."""

from dataclasses import dataclass, field
from enum import Enum

DOMAIN = "made-up.example.org"


class Known(Enum):
    NO = "no"
    MAYBE = "maybe"
    YES = "yes"

    def after_trying(self, aim: "Known") -> "Known":
        return self if self is aim else Known.MAYBE


@dataclass
class Learner:
    """One made-up child, whom one node records."""

    name: str
    recorder: str
    sent: set[str] = field(default_factory=set)
    acknowledged: set[str] = field(default_factory=set)
    readers: dict[str, Known] = field(default_factory=dict)
    """The guardian's node, and those that it has granted."""
    erased: Known = Known.NO
    doomed: frozenset[str] = frozenset()
    """Acknowledged before erasure was asked for. A later record may start a new folder."""
    ciphertexts: set[bytes] = field(default_factory=set)
    """Pieces of the bodies as they were just before erasure, to search the disks for."""

    @property
    def mail(self) -> str:
        return f"{self.name}@{DOMAIN}"
