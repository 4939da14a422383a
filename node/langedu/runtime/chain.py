"""The chain as this node holds it: making, checking and applying the next block."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from langedu.errors import InvalidError
from langedu.evm import consent, membership
from langedu.evm.abi import View
from langedu.evm.machine import Execution, Machine, Moment
from langedu.ledger import blocks
from langedu.ledger.batches import Batch, CheckedBatch, check_entries
from langedu.ledger.blocks import Block, Header, Outline
from langedu.ledger.encoding import encode
from langedu.ledger.members import Roster
from langedu.ledger.spec import ChainSpec
from langedu.ledger.submissions import Submission
from langedu.ledger.succession import Head, check_successor
from langedu.ledger.votes import Certificate
from langedu.runtime.clock import now_ms
from langedu.runtime.erasure import erased_positions
from langedu.runtime.execution import Members, Overlay, access_changes, execute
from langedu.store import handovers
from langedu.store.blocks import Usage
from langedu.store.finality import Consequences, Finaliser
from langedu.store.folders import Access
from langedu.store.recorder import Recorder
from langedu.store.store import Store

DAY_MS = 86_400_000


@dataclass(frozen=True)
class Effects:
    """What a block's transactions and its time come to."""

    execution: Execution
    members: Members
    access: dict[bytes, Access]


@dataclass(frozen=True)
class Executed:
    """A valid next block, ready to be applied."""

    outline: Outline
    batches: Sequence[CheckedBatch]
    effects: Effects


class Chain:
    def __init__(self, spec: ChainSpec, store: Store) -> None:
        self.spec = spec
        self.store = store
        self.machine = Machine(spec, store.contracts)
        self.recorder = Recorder(store, spec.limits.entry_bytes)
        self.finaliser = Finaliser(store, self.recorder)
        genesis_root = self._genesis_root()
        last = store.blocks.head()
        self.head = Head.at(last) if last else Head(0, spec.genesis, 0, genesis_root)
        self.members = Members.read(self.view())

    @property
    def roster(self) -> Roster:
        return self.members.roster

    def next_moment(self) -> Moment:
        return Moment(self.head.height + 1, max(now_ms(), self.head.time_ms + 1))

    def view(self) -> View:
        """Read the system contracts as they stand now."""
        return self.machine.view(self.head.state_root, self.next_moment())

    def allowance(self, member: int, time_ms: int) -> Usage:
        """What is left of a member's daily quota."""
        used, limits = self.store.blocks.usage(member, time_ms // DAY_MS), self.spec.limits
        return Usage(limits.daily_bytes - used.bytes, limits.daily_gas - used.gas)

    def block(self, height: int, only: int | None = None) -> Block:
        """With `only`, the batches of all other members come without their entries."""
        store = self.store
        outline, certificate = store.blocks.outline(height)
        only = store.member if store.is_light else only
        activities = tuple(
            Batch(
                each, store.entries.as_sent(each.positions) if only in (None, each.member) else []
            )
            for each in outline.batches
        )
        count = outline.activity_count
        return Block(
            outline.header, count, activities, outline.submissions, outline.erased, certificate
        )

    def make(
        self,
        moment: Moment,
        batches: Sequence[CheckedBatch],
        submissions: Sequence[Submission],
        execution: Execution,
    ) -> Executed:
        """This node's proposal. `execution` is that of the submissions, at `moment`."""
        effects = self._effects(moment, execution)
        erased = self._erased_by(batches, effects)
        headers = tuple(batch.header for batch in batches)
        header = Header(
            version=blocks.FORMAT_VERSION,
            chain_id=self.spec.chain_id,
            height=moment.height,
            previous=self.head.hash,
            time_ms=moment.time_ms,
            proposer=self.store.member,
            activity_root=blocks.activity_root(headers),
            transaction_root=blocks.transaction_root(submissions),
            erasure_root=blocks.erasure_root(erased),
            state_root=execution.state_root,
            members_root=self.roster.root,
            next_validators=effects.members.roster.validators.hash,
        )
        return Executed(Outline(header, headers, tuple(submissions), erased), batches, effects)

    def check_outline(self, outline: Outline) -> None:
        """All that can be checked before the batches are at hand."""
        check_successor(outline, self.head, self.spec, self.roster, self.store.blocks.tip)

    def check_proposed(self, outline: Outline, batches: Sequence[CheckedBatch]) -> Executed:
        """The rest, for an outline that has passed `check_outline`."""
        self._check_quotas(outline)
        effects = self._execute(outline)
        if outline.erased != self._erased_by(batches, effects):
            raise InvalidError(f"block {outline.header.height} erases the wrong entries")
        return Executed(outline, batches, effects)

    def check_final(self, block: Block) -> Executed:
        """Its certificate vouches for what it erases, which takes bodies that may be gone."""
        outline, header = block.outline, block.header
        block.certificate.check(
            self.spec.genesis, self.roster.validators, header.height, header.hash
        )
        self.check_outline(outline)
        kept = [batch for batch in block.activities if self.store.keeps_whole(batch.header)]
        return Executed(outline, list(map(check_entries, kept)), self._execute(outline))

    def apply(self, block: Executed, certificate: Certificate) -> Consequences:
        store, outline, effects = self.store, block.outline, block.effects
        header, execution = outline.header, effects.execution
        with store.db.transaction():
            receipts = [(each.transaction_hash, encode(each)) for each in execution.receipts]
            store.contracts.add(header.height, execution.writes, receipts)
            notices = consent.notices(execution.receipts)
            store.contracts.add_notices(
                header.height, [(n.learner, n.guardian, encode(n)) for n in notices]
            )
            self._charge(outline, execution)
            if header.next_validators != self.roster.validators.hash:
                handovers.add(store.db, header.height)
            if effects.members is not self.members:
                store.blocks.set_member_names(effects.members.names)
            if effects.members.key_of(store.member) != self.members.key_of(store.member):
                store.folders.retire_own_keys(header.height)
                self.finaliser.refile_later()
            consequences = self.finaliser.apply(outline, certificate, block.batches, effects.access)
        self.head, self.members = Head.at(header), effects.members
        return consequences

    def _genesis_root(self) -> bytes:
        db = self.store.db
        if db.setting("genesis") is None:
            execution = self.machine.genesis()
            with db.transaction():
                self.store.contracts.add(0, execution.writes, ())
                founders = self.spec.founders.members.values()
                self.store.blocks.set_member_names({each.id: each.name for each in founders})
                db.set_setting("genesis", self.spec.genesis)
                db.set_setting("genesis state", execution.state_root)
        if db.setting("genesis") != self.spec.genesis:
            raise InvalidError("the database belongs to another chain than the chain spec does")
        return bytes(db.setting("genesis state"))

    def _execute(self, outline: Outline) -> Effects:
        header = outline.header
        execution = execute(self.machine, self.spec, self.head, outline)
        effects = self._effects(Moment(header.height, header.time_ms), execution)
        if effects.members.roster.validators.hash != header.next_validators:
            raise InvalidError(f"block {header.height} names the wrong next validators")
        return effects

    def _effects(self, moment: Moment, execution: Execution) -> Effects:
        after = Machine(self.spec, Overlay(self.store.contracts, execution.writes))
        view = after.view(execution.state_root, moment)
        members = Members.read(view) if membership.changed(execution.receipts) else self.members
        time_s = moment.time_ms // 1000
        access = access_changes(self.store.folders, view, execution, self.members, members, time_s)
        return Effects(execution, members, access)

    def _erased_by(self, batches: Sequence[CheckedBatch], effects: Effects) -> tuple[int, ...]:
        named = consent.erased_records(effects.execution.receipts)
        return erased_positions(self.store, batches, effects.access, named, effects.members)

    def _check_quotas(self, outline: Outline) -> None:
        """Gas is known only afterwards, so a member's last block of the day may overdraw it."""
        time_ms = outline.header.time_ms
        spent: dict[int, int] = defaultdict(int)
        for batch in outline.batches:
            spent[batch.member] += batch.size
        over = {m for m, size in spent.items() if size > self.allowance(m, time_ms).bytes}
        over |= {
            s.member for s in outline.submissions if self.allowance(s.member, time_ms).gas <= 0
        }
        if over:
            raise InvalidError(f"member {min(over)} is past its daily quota")

    def _charge(self, outline: Outline, execution: Execution) -> None:
        day = outline.header.time_ms // DAY_MS
        for batch in outline.batches:
            self.store.blocks.charge(batch.member, day, Usage(bytes=batch.size))
        for submission, receipt in zip(outline.submissions, execution.receipts, strict=True):
            self.store.blocks.charge(submission.member, day, Usage(gas=receipt.gas_used))
