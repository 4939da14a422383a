"""How a validator that lost its vote log finds where it can sign again.

If it ever signed at height T+1, block T was final, so a quorum had reached height T, and any
quorum of the others has an honest member whose tip is at least T-1. So when a quorum report tips
up to H, it has signed nothing past H+2. A report counts only once this node's own chain has
reached it: a liar cannot push H out of reach.

Where the others that have their logs are no quorum, no block can be made without this validator.
It then hears from all of them, and takes back what they hold of its votes.
"""

from langedu.consensus.messages import Resumed, Testimony
from langedu.ledger.members import ValidatorSet


class Recovery:
    def __init__(self, member: int) -> None:
        self.silent_through: int | None = None
        self._member = member
        self._testimonies: dict[int, Testimony] = {}
        self._validators = b""

    def hear(self, peer: int, testimony: Testimony) -> None:
        # Any answer given since the loss will do, and the lowest is the first to be reached.
        if testimony.height <= self._testimonies.get(peer, testimony).height:
            self._testimonies[peer] = testimony

    def conclude(self, height: int, validators: ValidatorSet) -> Resumed | None:
        """The entry that starts the new log, once it is safe to sign at `height`."""
        if validators.hash != self._validators:
            # The argument above needs a quorum of the set that decides block H+2.
            self._validators, self.silent_through = validators.hash, None
        if self.silent_through is not None:
            return Resumed(height, ()) if height > self.silent_through else None
        heard = [
            testimony
            for peer, testimony in self._testimonies.items()
            if peer in validators and testimony.height <= height
        ]
        if sum(testimony.has_log for testimony in heard) >= validators.quorum:
            tip = height - 1
            self.silent_through = tip + 2
        elif len(heard) == len(validators) - 1:
            adopted = dict.fromkeys(
                message
                for testimony in heard
                for message in testimony.signed
                if message.validator == self._member and message.height >= height
            )
            return Resumed(height, tuple(adopted))
        return None
