"""What a learner failed or left unfinished, and may want to come back to."""

import re

import numpy as np
from numpy.typing import NDArray

from langedu.sdk import Interactions, Recommendation

_PASSED = {"passed", "mastered", "satisfied", "waived"}
_COMPLETED = {"complete", "completed", "finished", "submit", "submitted"}
_STARTED = {
    "attempted",
    "initialized",
    "launched",
    "played",
    "progressed",
    "start",
    "started",
    "suspended",
}
_FAILED = 0.3, "You tried this and have not passed it yet."
_UNFINISHED = 0.15, "You started this, and it is not recorded as finished."
_FADE = 0.7
"""For each other resource that the learner has used since."""


def retries(own: Interactions) -> list[Recommendation]:
    """A record's result outranks its verb. A mere view, with no outcome, is not unfinished."""
    words = [re.split("[/#:]", verb)[-1].lower() for verb in own.verbs]

    def said(wanted: set[str]) -> NDArray[np.bool_]:
        return np.array([word in wanted for word in words], bool)[own.verb]

    def resources(rows: NDArray[np.bool_]) -> set[int]:
        return set(own.resource[rows].tolist())

    passed = resources(np.where(own.success < 0, said(_PASSED), own.success == 1))
    failed = resources(np.where(own.success < 0, said({"failed"}), own.success == 0)) - passed
    ended = said(_COMPLETED) | ~np.isnan(own.score)
    finished = resources(np.where(own.completion < 0, ended, own.completion == 1)) | passed
    unfinished = resources(said(_STARTED) | (own.completion == 0)) - finished

    found = []
    for since, code in enumerate(dict.fromkeys(own.resource[::-1].tolist())):
        if code in failed or code in unfinished:
            score, reason = _FAILED if code in failed else _UNFINISHED
            found.append(Recommendation(own.resources[code], score * _FADE**since, reason))
    return found
