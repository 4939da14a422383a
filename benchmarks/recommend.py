"""`hybrid` through the real commands and the HTTP API, on a four-validator devnet.

    python benchmarks/recommend.py DATA_FOLDER...

`protocol.py` describes the folders and the split. This scores the test part.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import quantiles

import devnets
import protocol

from langedu_devnet.network import NodeInfo


def run(node: NodeInfo, program: str, *arguments: object) -> dict:
    command = [Path(sys.executable).with_name(program), *map(str, arguments), "--json"]
    environment = os.environ | node.client().environment()
    return json.loads(
        subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    )


def measure(folder: Path) -> dict:
    split = protocol.split(folder, "test")
    with devnets.running(4) as devnet:
        school, train = devnet.nodes[0], devnet.folder / "train.csv"
        with train.open("w", newline="") as file:
            writer = csv.DictWriter(file, split.train[0])
            writer.writeheader()
            writer.writerows(split.train)
        graph = folder / "graph.csv.gz"
        run(school, "langedu", "catalogue", "import", folder / "resources.csv.gz", "--graph", graph)
        stored = run(school, "langedu", "import", train)["stored"]
        devnet.settle()
        readable = [
            run(n, "langedu-node", "verify", "--home", n.home)["readable"] for n in devnet.nodes
        ]
        fitted = run(school, "langedu", "train")
        client, rankings, times = school.client(), {}, []
        for learner in split.held_out:
            start = time.perf_counter()
            answer = client.recommend(learner, k=10, unseen=True)
            times.append(time.perf_counter() - start)
            rankings[learner] = [each.resource for each in answer.recommendations]
    percentiles = quantiles(times, n=100)
    return {
        "data": folder.name,
        "stored": stored,
        "readable on each node": readable,
        "ndcg@10": round(protocol.ndcg(rankings, split.held_out), 4),
        "ndcg@10 after a break": round(protocol.ndcg(rankings, split.after_a_break()), 4),
        "fit seconds": round(fitted["seconds"], 1),
        "fit MB": round(fitted["peak_memory_bytes"] / 1e6),
        "median ms": round(percentiles[49] * 1000, 1),
        "p99 ms": round(percentiles[98] * 1000, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for data_folder in parser.parse_args().folders:
        print(json.dumps(measure(data_folder)))
