"""What a user can say about a file that the file does not."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from langedu.errors import InvalidError
from langedu.records.names import Namespace


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


@dataclass(frozen=True)
class ImportOptions:
    """Each field but the first is the command-line option of that name (`columns`: --column)."""

    namespace: Namespace
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a field, such as `learner`, to the header of the column that holds it."""
    learner: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    score_max: float | None = None
    sheet: str | None = None
    encoding: str | None = None
    new_ids: bool = False
    keep_ip_addresses: bool = False

    def __post_init__(self) -> None:
        if self.score_max is not None and not 0 < self.score_max < math.inf:
            raise InvalidError("--score-max must be a number above 0")
        if self.learner is not None and not self.learner.strip():
            raise InvalidError("--learner must not be empty")

    def sole_learner(self, kind: str) -> str:
        if self.learner is None:
            raise InvalidError(f"{kind} does not say whose it is: give --learner NAME")
        return self.learner.strip()
