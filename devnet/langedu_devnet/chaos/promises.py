"""Holding what the nodes have against what they acknowledged. No I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from langedu_devnet.chaos.evidence import Evidence
from langedu_devnet.chaos.journal import Known, Learner


def broken_promises(learners: Sequence[Learner], nodes: Mapping[str, Evidence]) -> Iterator[str]:
    if len({tuple(node.hashes) for node in nodes.values()}) > 1:
        yield "the nodes hold different histories"
    sent = {record for learner in learners for record in learner.sent}
    for name, node in nodes.items():
        yield from (f"{name}: {complaint}" for complaint in dict.fromkeys(node.complaints))
        yield from _about(node.opened.keys() - sent, f"{name} holds what nobody sent")
        yield from _about([r for r, n in node.opened.items() if n > 1], f"{name} holds doubled")
        yield from _about(node.opened - node.served, f"{name} does not serve what is final")
        yield from _about(node.served - node.opened, f"{name} serves what its keys do not open")
    for learner in learners:
        yield from (f"{learner.name}: {broken}" for broken in _broken_for(learner, nodes))


def _broken_for(learner: Learner, nodes: Mapping[str, Evidence]) -> Iterator[str]:
    held = {name: learner.sent & node.opened.keys() for name, node in nodes.items()}
    final = held.pop(learner.recorder)
    went_through = learner.erased is Known.MAYBE and not final & learner.doomed
    if erased := learner.erased is Known.YES or went_through:
        yield from _about(final & learner.doomed, f"{learner.recorder} keeps what was erased")
        for name, node in nodes.items():
            files = {file for piece, file in node.remains.items() if piece in learner.ciphertexts}
            yield from (f"erased bytes remain in {file} of {name}" for file in sorted(files))
    else:
        yield from _about(learner.acknowledged - final, f"{learner.recorder} lost")
    for name, records in held.items():
        may_read = Known.NO if erased else learner.readers.get(name, Known.NO)
        if may_read is Known.NO:
            yield from _about(records, f"{name} reads without a grant")
        elif may_read is Known.YES or records:
            yield from _about(final - records, f"{name} has a grant and cannot read")


def _about(records: Collection[str], what: str) -> Iterator[str]:
    if records:
        yield f"{what}: {len(records)} record(s), such as {min(records)}"
