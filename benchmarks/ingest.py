"""LangEdu beside Ralph on MongoDB: the same statements in, and the same queries out.

    python benchmarks/ingest.py STATEMENTS.jsonl[.gz] --peers FOLDER

Each round gives every contender an empty store. LangEdu's clock stops when every statement is
final on every node; Ralph's when it has answered, which is before MongoDB syncs its journal.
"""

import argparse
import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import devnets
import ralph
import statements

PAGE = 100
QUERIES = 200


@dataclass(frozen=True)
class Contender:
    statements_url: str
    username: str
    password: str
    settle: Callable[[], object] = lambda: None

    def session(self) -> aiohttp.ClientSession:
        return statements.session(self.username, self.password)


@contextmanager
def run_ralph(peers: Path) -> Iterator[Contender]:
    with ralph.running(peers) as peer:
        yield Contender(f"{peer.url}/statements", peer.username, peer.password)


@contextmanager
def run_langedu(validators: int) -> Iterator[Contender]:
    with devnets.running(validators) as devnet:
        node = devnet.nodes[0]
        yield Contender(f"{node.url}/xapi/statements", node.username, node.password, devnet.settle)


async def write(contender: Contender, bodies: list[bytes], clients: int) -> float:
    """Seconds until all are stored."""
    async with contender.session() as session:
        # One request first, so that no contender pays for checking a password or for imports.
        (await session.get(contender.statements_url, params={"limit": 1})).raise_for_status()
        start = time.perf_counter()
        await statements.send(session, contender.statements_url, bodies, clients)
        contender.settle()
        return time.perf_counter() - start


async def read(contender: Contender, name: str, values: list[str]) -> float:
    """The median milliseconds for a full page."""
    times = []
    async with contender.session() as session:
        for index in range(QUERIES):
            start = time.perf_counter()
            query = {name: values[index % len(values)], "limit": PAGE}
            async with session.get(contender.statements_url, params=query) as response:
                body = await response.read()
            times.append(time.perf_counter() - start)
            if len(json.loads(body)["statements"]) != PAGE:
                raise RuntimeError(f"{contender.statements_url} gave no full page by {name}")
    return median(times) * 1000


def filters(sample: list[dict], total: int) -> dict[str, list[str]]:
    """Every agent and activity that fills a page."""
    sent = [sample[index % len(sample)] for index in range(total)]
    counts = {
        "agent": Counter(json.dumps(each["actor"]) for each in sent),
        "activity": Counter(each["object"]["id"] for each in sent),
    }
    return {name: [v for v, n in seen.items() if n >= PAGE] for name, seen in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("statements", type=Path)
    parser.add_argument("--peers", type=Path, required=True, help="where Ralph is, or will be put")
    parser.add_argument("--total", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=500)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (options.peers / "ralph").exists():
        ralph.install(options.peers)
    sample = statements.read(options.statements)
    bodies = list(statements.bodies(sample, options.total, options.batch))
    queries = filters(sample, options.total)
    contenders: dict[str, Callable[[], AbstractContextManager[Contender]]] = {
        "ralph": partial(run_ralph, options.peers),
        "1 validator": partial(run_langedu, 1),
        "4 validators": partial(run_langedu, 4),
    }
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(options.rounds):
        for clients in options.clients:
            for name, run in contenders.items():
                with run() as contender:
                    seconds = asyncio.run(write(contender, bodies, clients))
                    results[f"statements/s, {clients} client(s)"][name].append(
                        options.total / seconds
                    )
                    for kind, values in queries.items():
                        milliseconds = asyncio.run(read(contender, kind, values))
                        results[f"ms for {PAGE} by {kind}"][name].append(milliseconds)
    for measure, by_contender in results.items():
        print(measure)
        for name, values in by_contender.items():
            ratio = median(values) / median(by_contender["ralph"])
            print(
                f"  {name:<13}{median(values):>10,.2f}  ({min(values):,.2f} to {max(values):,.2f})"
                f"  {1 / ratio if measure.startswith('ms') else ratio:.2f} x Ralph"
            )


if __name__ == "__main__":
    main()
