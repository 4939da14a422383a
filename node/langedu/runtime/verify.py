"""Checking a node's database from the chain spec up, whether or not the node is running."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from langedu.errors import InvalidError, LangEduError
from langedu.evm import membership
from langedu.evm.machine import Machine, Moment
from langedu.ledger import merkle
from langedu.ledger.batches import BatchHeader, Tip
from langedu.ledger.blocks import Outline
from langedu.ledger.spec import ChainSpec
from langedu.ledger.succession import Head, check_successor
from langedu.runtime.execution import Members, Overlay, execute
from langedu.store.audit import Audit
from langedu.store.store import Store

MAX_FAULTS = 100


@dataclass
class Report:
    height: int = 0
    header_hash: str = ""
    entries: int = 0
    readable: int = 0
    erased: int = 0
    faults: list[str] = field(default_factory=list)


def verify(spec: ChainSpec, store: Store, progress: Callable[[int, int], None]) -> Report:
    """`progress` is told the height reached, and the height to reach."""
    report, audit = Report(), Audit(store)
    with store.db.transaction():
        try:
            for fault in _faults(spec, store, audit, report, progress):
                report.faults.append(fault)
                if len(report.faults) == MAX_FAULTS:
                    break
        except LangEduError as error:
            report.faults.append(f"block {report.height + 1}: {error}")
    report.readable, report.erased = audit.readable, len(audit.erased)
    return report


def _faults(
    spec: ChainSpec,
    store: Store,
    audit: Audit,
    report: Report,
    progress: Callable[[int, int], None],
) -> Iterator[str]:
    yield from audit.of_file()
    # The state is built anew from the transactions, so nothing stored vouches for itself.
    genesis = Machine(spec, store.contracts).genesis()
    state = dict(genesis.writes)
    machine = Machine(spec, Overlay(store.contracts, state))
    head = Head(0, spec.genesis, 0, genesis.state_root)
    roster, tips = spec.founders, dict[int, Tip]()
    report.header_hash = head.hash.hex()
    for height in range(1, (last := store.blocks.height()) + 1):
        outline, certificate = store.blocks.outline(height)
        certificate.check(spec.genesis, roster.validators, height, outline.hash)
        check_successor(outline, head, spec, roster, lambda m: tips.get(m) or Tip.empty(m))
        execution = execute(machine, spec, head, outline)
        state.update(execution.writes)
        head = Head.at(outline.header)
        if membership.changed(execution.receipts):
            roster = Members.read(
                machine.view(head.state_root, Moment(height, head.time_ms))
            ).roster
        if roster.validators.hash != outline.header.next_validators:
            raise InvalidError("it names the wrong next validators")
        tips.update((batch.member, batch.tip) for batch in outline.batches)
        yield from _of_content(store, audit, outline)
        yield from audit.of_receipts(height, execution.receipts)
        report.height, report.header_hash = height, head.hash.hex()
        report.entries += outline.activity_count
        summary = store.db.row("SELECT hash, total_entries FROM blocks WHERE height = ?", height)
        if summary != (head.hash, report.entries):
            yield f"block {height}: its stored hash or count of entries is changed"
        progress(height, last)
    yield from audit.of_state(state)
    yield from audit.of_the_rest()


def _of_content(store: Store, audit: Audit, outline: Outline) -> Iterator[str]:
    audit.erased.update(outline.erased)
    for batch in outline.batches:
        if not _has_commitments(store, batch):
            yield (
                f"block {outline.header.height}: the commitments of entries {batch.first} "
                f"to {batch.positions[-1]} do not match their batch"
            )
        yield from audit.of_entries(batch.positions)


def _has_commitments(store: Store, batch: BatchHeader) -> bool:
    held, paths = store.entries.commitments(batch.positions), store.paths
    if len(held) == batch.count or not store.is_light:
        return merkle.root(held.values()) == batch.entries_root
    return all(paths.leads_to_block(p, commitment, paths.of(p)) for p, commitment in held.items())
