"""Score `hybrid` on the validation split, in this process: for choosing its settings.

python -m benchmarks.validate_hybrid FOLDER...
"""

import json
import resource
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path

from benchmarks import protocol
from langedu.sdk import Catalogue, Event, Link, MemoryHistory, Request, Resource
from langedu_plugins.recommenders.hybrid import Hybrid


def load(folder: Path, split: protocol.Split, learners: dict[str, int]) -> MemoryHistory:
    """Names stand in for IRIs."""
    resources = [
        Resource(
            row["resource"],
            row["title"],
            row["description"],
            tuple(filter(None, row["topics"].split("|"))),
        )
        for row in protocol.read_table(folder / "resources.csv.gz")
    ]
    links = [Link(**row) for row in protocol.read_table(folder / "graph.csv.gz")]
    events = (
        Event(
            learners[row["learner"]],
            row["resource"],
            row["verb"],
            datetime.fromisoformat(row["timestamp"]) if row.get("timestamp") else None,
        )
        for row in split.train
    )
    return MemoryHistory(events, Catalogue(resources, links))


def validate(folder: Path) -> dict[str, object]:
    split = protocol.split(folder, "validation")
    learners = {name: number for number, name in enumerate(split.held_out)}
    history = load(folder, split, learners)
    started = time.process_time()
    hybrid = Hybrid()
    hybrid.fit(history)
    fit_seconds = time.process_time() - started
    rankings, costs = {}, []
    for name, learner in learners.items():
        started = time.process_time()
        answer = hybrid.recommend(history, Request(learner, k=10, unseen=True))
        costs.append(time.process_time() - started)
        rankings[name] = [each.resource for each in answer]
    rested = split.after_a_break()
    return {
        "data": folder.name,
        "ndcg@10": round(protocol.ndcg(rankings, split.held_out), 4),
        "after_a_break": round(protocol.ndcg(rankings, rested), 4) if rested else None,
        "fit_cpu_s": round(fit_seconds, 1),
        "median_answer_ms": round(statistics.median(costs) * 1000, 2),
        "process_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(json.dumps(validate(Path(argument))), flush=True)
