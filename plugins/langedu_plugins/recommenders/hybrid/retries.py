"""What a learner failed or left unfinished, and may want to come back to."""

import math
import re
from dataclasses import dataclass

from langedu.sdk import Interactions, Recommendation

_PASSED = {"passed", "mastered", "satisfied", "waived"}
_COMPLETED = {"completed", "complete", "finished", "submitted", "submit"}
_STARTED = {"attempted", "initialized", "launched", "progressed", "start", "started", "suspended"}
_FAILED_SCORE = 0.3
_UNFINISHED_SCORE = 0.15
_FADE = 0.7
"""For each other resource that the learner has used since."""


@dataclass
class _Progress:
    passed: bool | None = None
    completed: bool = False
    started: bool = False


def retries(own: Interactions) -> list[Recommendation]:
    """The latest verdict counts. A mere view, with no outcome, is not called unfinished."""
    verbs = [re.split("[/#:]", verb)[-1].lower() for verb in own.verbs]
    progress: dict[int, _Progress] = {}
    columns = own.resource, own.verb, own.score, own.success, own.completion
    for code, verb, score, success, completion in zip(*(c.tolist() for c in columns), strict=True):
        state = progress[code] = progress.pop(code, None) or _Progress()
        word = verbs[verb]
        if success >= 0:
            state.passed = success == 1
        elif word in _PASSED or word == "failed":
            state.passed = word != "failed"
        if completion >= 0:
            state.completed |= completion == 1
            state.started = True
        else:
            state.completed |= word in _COMPLETED or not math.isnan(score)
            state.started |= word in _STARTED

    found = []
    for age, (code, state) in enumerate(reversed(progress.items())):
        if state.passed is False:
            score, reason = _FAILED_SCORE, "You did not pass this last time: try it again."
        elif state.started and not (state.completed or state.passed):
            score, reason = (
                _UNFINISHED_SCORE,
                "You started this, and it is not recorded as finished.",
            )
        else:
            continue
        found.append(Recommendation(own.resources[code], score * _FADE**age, reason))
    return found
