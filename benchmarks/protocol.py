"""The split and the metric of the recommendation benchmarks.

A data folder holds activities.csv.gz (learner, resource, and optionally timestamp, verb, score),
resources.csv.gz and graph.csv.gz. Rows are sorted stably by time. Each learner's first contact with
each resource is kept, for learners with three or more. A learner's last contact is the test, and
the one before it the validation. A recommender ranks the whole catalogue, less what was seen.
"""

import csv
import gzip
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

Row = dict[str, str]

_FROM_THE_END = {"test": 1, "validation": 2}


@dataclass(frozen=True)
class Split:
    train: list[Row]
    """In time order, with the file's own columns."""
    held_out: dict[str, Row]
    """The row to predict, by learner."""

    def after_a_break(self, seconds: float = 1800) -> dict[str, Row]:
        """The held-out rows that come more than `seconds` after the learner's previous one."""
        previous = {row["learner"]: row for row in self.train}
        return {
            learner: row
            for learner, row in self.held_out.items()
            if _seconds(row) - _seconds(previous[learner]) > seconds
        }


def read_table(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def split(folder: Path, part: Literal["validation", "test"]) -> Split:
    """Hold out `part`, and train on all that comes before it in each learner's history."""
    first: dict[tuple[str, str], Row] = {}
    for row in sorted(read_table(folder / "activities.csv.gz"), key=_seconds):
        first.setdefault((row["learner"], row["resource"]), row)
    histories: defaultdict[str, list[Row]] = defaultdict(list)
    for row in first.values():
        histories[row["learner"]].append(row)
    kept = {learner: rows for learner, rows in histories.items() if len(rows) >= 3}
    cut = -_FROM_THE_END[part]
    train = {(learner, row["resource"]) for learner, rows in kept.items() for row in rows[:cut]}
    return Split(
        train=[row for contact, row in first.items() if contact in train],
        held_out={learner: rows[cut] for learner, rows in kept.items()},
    )


def ndcg(rankings: Mapping[str, Sequence[str]], held_out: Mapping[str, Row], k: int = 10) -> float:
    """Mean NDCG@k over the held-out learners, given each one's resources, best first."""
    return sum(
        1 / math.log2(rank + 1)
        for learner, row in held_out.items()
        for rank, resource in enumerate(rankings[learner][:k], start=1)
        if resource == row["resource"]
    ) / len(held_out)


def _seconds(row: Row) -> float:
    stamp = row.get("timestamp")
    return datetime.fromisoformat(stamp).timestamp() if stamp else -math.inf
