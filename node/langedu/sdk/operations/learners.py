"""A learner's records and names, and what plugins recommend."""

from langedu.sdk import models
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import (
    DEFAULT_PLUGIN,
    FAMILY,
    PAGE,
    Count,
    Name,
    Number,
)


class LearnersOperations:
    @operation("GET", "learners/{learner}/records", FAMILY)
    def records(
        self, learner: Name, source: str | None = None, start: Number = 0, limit: Count = PAGE
    ) -> models.Records:
        """A page of the learner's records, own and shared, oldest first."""

    @operation("GET", "learners/{learner}/recommendations")
    def recommend(
        self,
        learner: Name,
        k: int = 10,
        plugin: str = DEFAULT_PLUGIN,
        unseen: bool = False,
        source: str | None = None,
    ) -> models.Recommendations:
        """What to learn next, and why. `unseen` leaves out all that the learner has touched."""

    @operation("POST", "learners/{learner}/names", FAMILY)
    def add_name(self, learner: Name, name: Name, source: str | None = None) -> models.Done:
        """Give a learner another name, such as a new e-mail address. Its records are theirs too."""

    @operation("GET", "plugins")
    def plugins(self) -> models.Plugins:
        """The installed plugins, and the state of their models."""

    @operation("POST", "plugins/{plugin}/training")
    def train(self, plugin: str = DEFAULT_PLUGIN) -> models.Trained:
        """Fit a plugin now, and return when the fitted model is serving."""
