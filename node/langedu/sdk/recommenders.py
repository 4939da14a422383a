"""The interface of a recommender plugin."""

from dataclasses import dataclass
from typing import Protocol

from langedu.sdk.history import History

RECOMMENDERS = "langedu.recommenders"
"""The entry-point group in which a node looks for recommenders."""


@dataclass(frozen=True, slots=True)
class Request:
    learner: int
    k: int = 10
    """The most recommendations to return."""
    unseen: bool = False
    """Leave out everything that the learner has touched."""


@dataclass(frozen=True, slots=True)
class Recommendation:
    resource: str
    """The IRI of a resource that is in the catalogue or in the history."""
    score: float
    """Finite. It compares only with the other scores of one answer."""
    reason: str
    """Why, in plain words. The learner reads it, so it must not reveal another's record."""


class Recommender(Protocol):
    """The node makes an instance with no arguments, fits it once, and then asks it many times."""

    def fit(self, history: History) -> None:
        """Learn from everything that the node may read, which may be nothing."""

    def recommend(self, history: History, request: Request) -> list[Recommendation]:
        """The best first.

        `history` is live. Read the learner's interactions from it here, so that their newest
        record counts without a refit. The learner, or their resources, may be new since `fit`.
        """
