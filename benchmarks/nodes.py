"""What an operator feels: time to finality, the cost of a million records, and of none.

    python benchmarks/nodes.py finality
    python benchmarks/nodes.py scale STATEMENTS.jsonl[.gz]
    python benchmarks/nodes.py idle

Each prints JSON. Every node runs on this machine, so run it when the machine is quiet.
"""

import argparse
import asyncio
import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import devnets
import finality
import statements

from langedu.runtime import founding
from langedu.runtime.home import Home
from langedu_devnet.network import Devnet, NodeInfo, free_ports

MAIL = "ana@example.org"
MEGABYTE = 10**6
LONG_SECONDS = 3_600


def time_finality(options: argparse.Namespace) -> Iterator[tuple[str, object]]:
    """One record at a time, through each living node in turn, from the moment of the fault."""
    for validators in options.validators:
        with devnets.running(validators) as devnet:
            *others, victim = devnet.nodes
            for node in devnet.nodes:
                time_records([node], 1)
            results = {"all_up": time_records(devnet.nodes, options.records)}
            for fault, number in (("one_killed", signal.SIGKILL), ("one_frozen", signal.SIGSTOP)):
                devnet.signal(victim.name, number)
                results[fault] = time_records(others, options.records)
                devnet.stop(victim.name, kill=True)
                devnet.up()
                devnet.settle()
        yield f"{validators}_validators", results


def time_records(nodes: list[NodeInfo], count: int) -> dict[str, int]:
    with ExitStack() as stack:
        turns = islice(cycle([stack.enter_context(node.client()) for node in nodes]), count)
        return finality.summary([finality.timed_record(client, MAIL)[1] for client in turns])


def measure_scale(options: argparse.Namespace) -> Iterator[tuple[str, object]]:
    """The recorder holds the records with their index; the newcomer holds them sealed."""
    sample = statements.read(options.statements)
    with devnets.running(options.validators) as devnet, ExitStack() as stack:
        recorder = devnet.nodes[0]
        # Made beforehand, so that the writing time is the nodes' alone, and too many for memory.
        bodies = stack.enter_context((devnet.folder / "bodies").open("w+b"))
        bodies.writelines(b + b"\n" for b in statements.bodies(sample, options.records, 500))
        bodies.seek(0)
        start = time.perf_counter()
        asyncio.run(write(recorder, bodies))
        devnet.settle(LONG_SECONDS)
        yield "records", options.records
        yield "write_seconds", (written := round(time.perf_counter() - start, 2))

        newcomer = admit_full_node(devnet)
        start = time.perf_counter()
        devnet.start(newcomer.name)
        devnet.settle(LONG_SECONDS)
        yield "sync_seconds", (synced := round(time.perf_counter() - start, 2))
        yield "sync_over_write", round(synced / written, 2)

        for name, node in (("recorder", recorder), ("newcomer", newcomer)):
            yield name, footprint(devnet, node)


async def write(node: NodeInfo, bodies: Iterator[bytes]) -> None:
    async with statements.session(node.username, node.password) as session:
        await statements.send(session, f"{node.url}/xapi/statements", bodies, clients=4)


def admit_full_node(devnet: Devnet) -> NodeInfo:
    home, (http, listen) = Home(devnet.folder / "newcomer"), free_ports(2)
    member, config = founding.describe(
        {"name": "newcomer", "role": "venue", "validator": False},
        {"http": f"127.0.0.1:{http}", "listen": f"127.0.0.1:{listen}"},
    )
    founding.initialise(home, Home(Path(devnet.nodes[0].home)).network(), member, config)
    proposer, *voters = (node.client() for node in devnet.nodes)
    proposal = proposer.propose_admission(home.member())
    for voter in voters[: proposal.needed - 1]:
        devnet.settle()
        voter.vote(proposal.id)
    return devnet.adopt(home)


def footprint(devnet: Devnet, node: NodeInfo) -> dict[str, float]:
    """Memory is that of the node's own process, so plugins' workers are left out."""
    before = memory(node)
    devnet.stop(node.name)
    start = time.perf_counter()
    devnet.start(node.name)
    started = time.perf_counter() - start
    devnet.up()
    time_records([node], 1)
    files = (path for path in Path(node.home).rglob("*") if path.is_file())
    return {
        "resident_mb": before["VmRSS"],
        "peak_resident_mb": before["VmHWM"],
        "start_seconds": round(started, 2),
        "resident_after_restart_mb": memory(node)["VmRSS"],
        "disk_mb": round(sum(path.stat().st_size for path in files) / MEGABYTE),
    }


def memory(node: NodeInfo) -> dict[str, int]:
    rows = map(str.split, Path(f"/proc/{node.pid}/status").read_text().splitlines())
    return {r[0].rstrip(":"): round(int(r[1]) * 1024 / MEGABYTE) for r in rows if r[-1] == "kB"}


def measure_idle(options: argparse.Namespace) -> Iterator[tuple[str, object]]:
    for validators in options.validators:
        with devnets.running(validators) as devnet:
            time_records(devnet.nodes, validators)
            time.sleep(5)
            before = [cpu_seconds(node) for node in devnet.nodes]
            time.sleep(options.seconds)
            used = [cpu_seconds(n) - then for n, then in zip(devnet.nodes, before, strict=True)]
            results = {
                "most_percent_of_a_core": round(100 * max(used) / options.seconds, 2),
                "most_resident_mb": max(memory(node)["VmRSS"] for node in devnet.nodes),
            }
        yield f"{validators}_validators", results


def cpu_seconds(node: NodeInfo) -> float:
    """With any plugin workers that it has."""
    process = node.process()
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    timing, scale, idle = map(commands.add_parser, ("finality", "scale", "idle"))
    for each in (timing, idle):
        each.add_argument("--validators", type=int, nargs="+", default=[4, 7, 10])
    timing.add_argument("--records", type=int, default=200, help="in each measurement")
    timing.set_defaults(measure=time_finality)
    scale.add_argument("statements", type=Path)
    scale.add_argument("--records", type=int, default=1_000_000)
    scale.add_argument("--validators", type=int, default=4)
    scale.set_defaults(measure=measure_scale)
    idle.add_argument("--seconds", type=float, default=60)
    idle.set_defaults(measure=measure_idle)
    options, results = parser.parse_args(), {}
    for name, result in options.measure(options):
        results[name] = result
        print(name, result, file=sys.stderr)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
