"""Four validators and a family's light node on separate hosts, with delay, loss and partitions.

    sudo python benchmarks/hosts.py

The hosts are network namespaces that last for the run, and are set up with the commands of
docs/operating.md. On Debian it needs iproute2, iputils-ping, nftables, vde-switch and
vde-wirefilter. It prints JSON, and fails if a promise was broken.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import finality
import namespaces

from langedu.errors import NotFoundError, UnavailableError
from langedu.runtime.home import Home
from langedu.sdk.client import Client
from langedu_devnet.chaos.evidence import gather
from langedu_devnet.chaos.journal import Known, Learner
from langedu_devnet.chaos.promises import broken_promises
from langedu_devnet.network import NodeInfo

FOUNDERS = {"hillside": "school", "museum": "venue", "library": "public-place", "club": "community"}
FAMILY = "lee"
NODE = Path(sys.executable).with_name("langedu-node")


class Machine:
    """A host with a node's home, and the one made-up child whom it records."""

    def __init__(self, name: str, host: namespaces.Host, folder: Path) -> None:
        self.name, self.host, self.home = name, host, Home(folder / name)
        self.child = Learner(f"child-of-{name}", name)

    def operate(self, command: str) -> dict:
        with self.host.inside():
            words = [NODE, *command.split(), "--home", self.home.path, "--json"]
            return json.loads(subprocess.check_output(words, cwd=self.home.path.parent))

    def running(self):
        return namespaces.process(self.host, self.node.log, NODE, "run", "--home", self.home.path)

    @property
    def node(self) -> NodeInfo:
        return NodeInfo.of(self.home)

    @contextmanager
    def client(self) -> Iterator[Client]:
        with self.host.inside(), self.node.client() as client:
            yield client

    def status(self):
        with self.client() as client:
            return client.status()

    def record(self) -> None:
        with self.client() as client:
            self._note(finality.record(client, self.child.mail))

    def time_record(self) -> float:
        with self.client() as client:
            record, seconds = finality.timed_record(client, self.child.mail)
        self._note(record)
        return seconds

    def _note(self, record: str) -> None:
        self.child.sent.add(record)
        self.child.acknowledged.add(record)


def wait(what: str, condition: Callable[[], object]) -> float:
    start = time.perf_counter()
    while time.perf_counter() - start < finality.PATIENCE_SECONDS:
        with suppress(UnavailableError, NotFoundError):
            if condition():
                return round(time.perf_counter() - start, 1)
        time.sleep(0.1)
    raise TimeoutError(f"gave up waiting until {what}")


def found_and_join(validators: list[Machine], family: Machine, stack: ExitStack) -> None:
    first, folder = validators[0], family.home.path.parent
    for each in validators:
        each.operate(
            f"init --founder --name {each.name} --role {FOUNDERS[each.name]} "
            f"--listen 0.0.0.0:8701 --endpoint {each.host.address}:8701"
        )
    members = [each.home.member_file for each in validators]
    founded = subprocess.check_output([NODE, "found", *members, "--json"], cwd=folder)
    fingerprint = f"--fingerprint {json.loads(founded)['fingerprint']}"
    for each in validators:
        each.operate(f"join chain.toml {fingerprint}")
        stack.enter_context(each.running())
    wait("the founders are linked", lambda: all(v.status().peers == 3 for v in validators))

    first.operate("network-file network.toml")
    family.operate(f"init --name {family.name} --role family --spec network.toml {fingerprint}")
    stack.enter_context(family.running())
    proposal = first.operate(f"member propose admit {family.name}/member.toml")["id"]
    for each in validators[1:3]:
        each.operate(f"member vote {proposal}")
    wait("the family is admitted", lambda: family.status().member and family.status().peers == 4)


def claim(school: Machine, family: Machine) -> float:
    school.time_record()
    with school.client() as client:
        code = client.invite(school.child.mail).code
    # A person carries the code home, which takes longer than its block does to get there.
    settle([school, family])
    start = time.perf_counter()
    with family.client() as client:
        client.claim(code, "Mia")
        wait("the family reads the child's record", lambda: client.records("Mia").records)
    school.child.readers[family.name] = Known.YES
    return round(time.perf_counter() - start, 1)


def time_records(machines: list[Machine], count: int) -> dict[str, int]:
    return finality.summary([each.time_record() for each in islice(cycle(machines), count)])


def partition(machines: list[Machine], apart: list[Machine], loss_percent: int) -> None:
    """With nobody apart, only the loss remains."""
    for each in machines:
        across = [other for other in machines if (other in apart) != (each in apart)]
        each.host.filter(
            *(f"ip saddr {other.host.address} drop" for other in across),
            f"numgen random mod 100 < {loss_percent} drop",
        )


def settle(machines: list[Machine]) -> float:
    def agree() -> bool:
        statuses = [each.status() for each in machines]
        return len({s.header_hash for s in statuses}) == 1 and not any(s.pending for s in statuses)

    return wait("the nodes agree", agree)


def measure_link(one: Machine, other: Machine) -> dict[str, float]:
    pinged = one.host.run(f"ping -q -c 500 -i 0.01 {other.host.address}")
    return {
        "round_trip_ms": float(re.search(r"= [\d.]+/([\d.]+)/", pinged)[1]),
        "round_trip_loss_percent": float(re.search(r"([\d.]+)% packet loss", pinged)[1]),
    }


def broken_on(machines: list[Machine], family: Machine) -> list[str]:
    def all_arrived() -> bool:
        with family.client() as client:
            return len(client.records("Mia").records) == len(machines[0].child.sent)

    wait("the family has all of its child's records", all_arrived)
    learners, evidence = [each.child for each in machines], {}
    for each in machines:
        with each.host.inside():
            evidence[each.name] = gather(each.node, learners)
    broken = list(broken_promises(learners, evidence))
    listening = family.host.run("ss --no-header --listening --tcp --numeric").splitlines()
    if not family.home.config().light or any("127.0.0.1:" not in line for line in listening):
        broken.append("the family's node accepts connections")
    return broken


def steps(machines: list[Machine], options: argparse.Namespace, stack: ExitStack) -> Iterator:
    *validators, family = machines
    count, loss = options.records, options.loss_percent
    partition(machines, [], loss)
    found_and_join(validators, family, stack)
    yield "link", measure_link(*validators[:2])
    yield "claim_and_read_seconds", claim(validators[0], family)
    yield "final_on_validators", time_records(validators, count)
    yield "final_on_light_node", time_records([family], count)

    partition(machines, apart := [validators[0], family], loss)
    for each in apart:
        each.record()
    yield "final_with_one_validator_cut_off", time_records(validators[1:], count)
    partition(machines, [], loss)
    yield "seconds_to_catch_up", settle(machines)

    partition(machines, [*validators[:2], family], loss)
    heights = [each.status().height for each in machines]
    for each in islice(cycle(machines), count):
        each.record()
    time.sleep(options.split_seconds)
    stood_still = heights == [each.status().height for each in machines]
    partition(machines, [], loss)
    yield "seconds_until_final_after_a_split_in_halves", settle(machines)

    yield "records_acknowledged", sum(len(each.child.acknowledged) for each in machines)
    yield "broken", broken_on(machines, family) + ([] if stood_still else ["a half made a block"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--delay-ms", type=float, default=50, help="one way, from host to host")
    parser.add_argument("--loss-percent", type=int, default=2, help="each way")
    parser.add_argument("--records", type=int, default=100, help="in each measurement")
    parser.add_argument("--split-seconds", type=float, default=20)
    parser.add_argument("--dir", type=Path, help="an empty folder in which to keep homes and logs")
    options = parser.parse_args()
    if os.geteuid() or not all(map(shutil.which, namespaces.TOOLS)):
        parser.error(f"it needs root, and these programs: {', '.join(namespaces.TOOLS)}")
    results = {}
    with ExitStack() as stack:
        place = nullcontext(options.dir) if options.dir else TemporaryDirectory()
        folder = Path(stack.enter_context(place)).resolve()
        network = namespaces.connected([*FOUNDERS, FAMILY], options.delay_ms, folder)
        machines = [Machine(*named, folder) for named in stack.enter_context(network).items()]
        for name, result in steps(machines, options, stack):
            results[name] = result
            print(name, result, file=sys.stderr)
    print(json.dumps(results, indent=2))
    sys.exit(bool(results["broken"]))


if __name__ == "__main__":
    main()
