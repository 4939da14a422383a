"""One run: make a devnet, work it under faults, heal it, and check it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import msgspec

from langedu.errors import ConflictError, LangEduError
from langedu.runtime.founding import read_spec
from langedu.runtime.home import Home
from langedu.sdk import checking
from langedu_devnet.chaos.evidence import Evidence, gather
from langedu_devnet.chaos.faults import Faults
from langedu_devnet.chaos.journal import Known, Learner
from langedu_devnet.chaos.promises import broken_promises
from langedu_devnet.chaos.relays import relayed
from langedu_devnet.chaos.workload import Workload
from langedu_devnet.network import Devnet

_QUIET_SECONDS = 2.0
_MOST_READINGS = 10


@dataclass
class Report:
    seed: int
    faults: Mapping[str, int]
    answers: Mapping[str, int]
    seconds: float = 0.0
    height: int = 0
    records_acknowledged: int = 0
    records_unanswered: int = 0
    learners_erased: int = 0
    proofs_checked: int = 0
    broken: list[str] = field(default_factory=list)


def run(
    folder: Path, seed: int, seconds: float, kills: float, progress: Callable[[str], None]
) -> Report:
    """Strike until `seconds` have passed or `kills` are done, whichever comes first."""
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(
            f"chaos makes its own devnet, and {folder} is not empty: choose another"
        )
    devnet = Devnet.create(folder, read_spec("devnet"))
    with relayed(devnet) as relays:
        faults, workload = Faults(devnet, relays, Random(seed)), Workload(devnet, seed)
        report = Report(seed, faults.counts, workload.answers)
        devnet.up()
        began = time.monotonic()
        try:
            with workload.running():
                try:
                    while time.monotonic() - began < seconds and faults.counts["kills"] < kills:
                        faults.strike()
                        progress(", ".join(f"{n} {kind}" for kind, n in faults.counts.items()))
                except BaseException:
                    # A request to a paused node would keep the workload from ending.
                    devnet.down()
                    raise
            report.seconds = round(time.monotonic() - began, 1)
            progress("checking")
            faults.require_all_alive()
            check(devnet, workload.learners, report)
        except LangEduError as error:
            report.broken.append(str(error))
        finally:
            devnet.down()
    report.broken += sorted(workload.surprises)
    report.answers = dict(sorted(workload.answers.items()))
    return report


def check(devnet: Devnet, learners: Sequence[Learner], report: Report) -> None:
    report.records_acknowledged = sum(len(each.acknowledged) for each in learners)
    report.records_unanswered = sum(len(each.sent - each.acknowledged) for each in learners)
    report.learners_erased = sum(each.erased is Known.YES for each in learners)
    nodes = evidence_at_rest(devnet, learners)
    report.height = max(len(node.hashes) for node in nodes.values())
    report.broken += broken_promises(learners, nodes)
    for name, record in _records_to_prove(learners, nodes):
        with devnet[name].client() as client:
            proof = msgspec.json.encode(client.prove(record))
        shown = checking.check(proof, Home(Path(devnet[name].home)).spec())
        if not isinstance(shown, checking.CheckedRecord) or shown.statement["id"] != record:
            report.broken.append(f"{name}'s proof of {record} shows something else")
        report.proofs_checked += 1


def evidence_at_rest(devnet: Devnet, learners: Sequence[Learner]) -> dict[str, Evidence]:
    """Keys and unanswered transactions are not counted as pending, so see that no block follows."""
    devnet.up()
    for _ in range(_MOST_READINGS):
        before = _height(devnet)
        time.sleep(_QUIET_SECONDS)
        if _height(devnet) == before:
            nodes = {node.name: gather(node, learners) for node in devnet.nodes}
            if _height(devnet) == before:
                return nodes
    raise ConflictError("the nodes go on making blocks with nothing to do")


def _height(devnet: Devnet) -> int:
    return max(status.height for status in devnet.settle().values())


def _records_to_prove(
    learners: Sequence[Learner], nodes: Mapping[str, Evidence]
) -> Iterator[tuple[str, str]]:
    for name, node in nodes.items():
        own = {record for each in learners if each.recorder == name for record in each.sent}
        if standing := own & node.served.keys():
            yield name, min(standing)
