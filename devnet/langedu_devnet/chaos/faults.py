"""What is done to the nodes. The seed alone decides it, whatever the nodes do."""

import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from langedu.errors import UnavailableError
from langedu_devnet.chaos.relays import Relays
from langedu_devnet.network import Devnet

_PAST_A_LINKS_PATIENCE_SECONDS = 12.0


class Faults:
    def __init__(self, devnet: Devnet, relays: Relays, chance: Random) -> None:
        self.counts = Counter(kills=0, pauses=0, partitions=0)
        self._devnet = devnet
        self._relays = relays
        self._chance = chance
        self._names = [node.name for node in devnet.nodes]

    def strike(self) -> None:
        """Let the nodes work for a moment, then do one thing to them and undo it."""
        time.sleep(self._chance.uniform(0.2, 3))
        self.require_all_alive()
        self._chance.choices((self._kill, self._pause, self._partition), (5, 1, 2))[0]()

    def require_all_alive(self) -> None:
        for node in self._devnet.nodes:
            if not node.process():
                raise UnavailableError(f"{node.name} ended by itself: see {node.log}")

    def _kill(self) -> None:
        victims = self._chance.sample(self._names, self._chance.choice((1, 1, 2, len(self._names))))
        self._kill_now(victims)
        time.sleep(self._chance.uniform(0, 2))
        if self._chance.random() < 0.2:
            self._devnet.launch(*victims)
            time.sleep(self._chance.uniform(0.5, 3))
            self.require_all_alive()
            self._kill_now(victims[:1])
        self._devnet.start(*victims)

    def _kill_now(self, victims: list[str]) -> None:
        self._note(f"kill {', '.join(victims)}")
        self._devnet.stop(*victims, kill=True)
        self.counts["kills"] += len(victims)

    def _pause(self) -> None:
        victims = self._chance.sample(self._names, self._chance.choice((1, 1, 2)))
        with self._lasting("pauses", f"pause {', '.join(victims)}"):
            for name in victims:
                self._devnet.signal(name, signal.SIGSTOP)
        for name in victims:
            self._devnet.signal(name, signal.SIGCONT)

    def _partition(self) -> None:
        """One node from the rest, half from half, or one pair that others still bridge."""
        order = self._chance.sample(self._names, len(self._names))
        split, end = self._chance.choice(((1, None), (len(order) // 2, None), (1, 2)))
        these, those = order[:split], order[split:end]
        with self._lasting("partitions", f"cut {', '.join(these)} from {', '.join(those)}"):
            self._relays.cut(these, those, resets=self._chance.random() < 0.5)
        if self._chance.random() < 0.5:
            self._kill()
        self._relays.heal()
        self._note("heal")

    @contextmanager
    def _lasting(self, kind: str, what: str) -> Iterator[None]:
        is_long = self._chance.random() < 0.15
        seconds = _PAST_A_LINKS_PATIENCE_SECONDS if is_long else self._chance.uniform(0.5, 4)
        self._note(f"{what} for {seconds:.1f} s")
        self.counts[kind] += 1
        yield
        time.sleep(seconds)

    def _note(self, what: str) -> None:
        with (self._devnet.folder / "faults.txt").open("a") as file:
            print(time.strftime("%H:%M:%S"), what, file=file)
