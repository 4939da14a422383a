"""A small made-up language course, and a made-up class that takes it."""

import csv
import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

RESOURCES = Path(__file__).with_name("resources.csv")
GRAPH = Path(__file__).with_name("graph.csv")
CHILD = "L17"
"""What the school calls the child whom the demo follows."""

_START = ("greetings", "names", "numbers", "family", "colours")
_PATHS = (
    ("present", "past", "diary", "food"),
    ("food", "cafe", "market", "present"),
    ("animals", "safari", "habitats", "fables"),
)
_FIRST_DAY = datetime(2025, 9, 1, 9, tzinfo=UTC)


def iri(resource: str) -> str:
    return f"https://course.example.org/{resource}"


def write_class(path: Path) -> Path:
    """Thirty learners, each somewhere along one of three paths."""
    chance = random.Random(7)
    lessons = {
        f"L{number}": (*_START, *_PATHS[number % len(_PATHS)][: chance.randint(2, 4)])
        for number in range(1, 31)
    }
    lessons[CHILD] = _START
    rows = [
        row for learner, taken in lessons.items() for row in _attempts(learner, taken, 0, chance)
    ]
    return _write(path, rows)


def write_visit(path: Path, learner: str, lessons: Sequence[str], day: int) -> Path:
    return _write(path, _attempts(learner, lessons, day, random.Random(day)))


def write_catalogue(folder: Path) -> tuple[Path, Path]:
    """The course's tables with global IRIs, so that every member names a lesson alike."""
    for source, columns in ((RESOURCES, ["resource"]), (GRAPH, ["head", "tail"])):
        with source.open(newline="") as file:
            rows = list(csv.DictReader(file))
        _write(folder / source.name, (row | {c: iri(row[c]) for c in columns} for row in rows))
    return folder / RESOURCES.name, folder / GRAPH.name


def _attempts(
    learner: str, lessons: Sequence[str], first_day: int, chance: random.Random
) -> list[dict[str, str]]:
    return [
        {
            "learner": learner,
            "resource": iri(lesson),
            "timestamp": (_FIRST_DAY + timedelta(days=day)).isoformat(),
            "verb": "completed",
            "score": f"{chance.uniform(0.6, 1):.2f}",
        }
        for day, lesson in enumerate(lessons, start=first_day)
    ]


def _write(path: Path, rows: Iterable[dict[str, str]]) -> Path:
    rows = list(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
