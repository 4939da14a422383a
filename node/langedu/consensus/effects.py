"""What the engine asks its driver to do. The driver performs effects strictly in order."""

from dataclasses import dataclass
from enum import Enum, auto

from langedu.consensus.messages import LogEntry, Message, Signed
from langedu.ledger.blocks import Outline
from langedu.ledger.votes import Certificate


class Wait(Enum):
    PROPOSE = auto()
    PREVOTE = auto()
    PRECOMMIT = auto()
    BLOCK_INTERVAL = auto()
    GOSSIP = auto()


@dataclass(frozen=True, slots=True)
class Timer:
    wait: Wait
    height: int
    round: int = 0


@dataclass(frozen=True, slots=True)
class Hold:
    """Make this block's batches durable: the node is about to lock on it."""

    outline: Outline


@dataclass(frozen=True, slots=True)
class Store:
    """Append to the vote log and fsync. Until that succeeds, no later effect may be performed."""

    entries: tuple[LogEntry, ...]

    @property
    def height(self) -> int:
        """The one height that all the entries have."""
        return self.entries[0].height


@dataclass(frozen=True, slots=True)
class Send:
    peer: int
    message: Message


@dataclass(frozen=True, slots=True)
class Broadcast:
    """Send to the other validators."""

    message: Message


@dataclass(frozen=True, slots=True)
class Schedule:
    """Call `timer_fired` after the delay. Timers are never cancelled."""

    timer: Timer
    delay_ms: int


@dataclass(frozen=True, slots=True)
class Evidence:
    """One validator signed both."""

    first: Signed
    second: Signed


@dataclass(frozen=True, slots=True)
class Decide:
    """Apply this block, then call `start_height`. Always the last effect of its list."""

    outline: Outline
    certificate: Certificate


Effect = Hold | Store | Send | Broadcast | Schedule | Evidence | Decide
