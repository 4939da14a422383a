"""Gathering what an outsider needs to check a record, or a member's key, offline."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from uuid import UUID

from langedu.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from langedu.evm import membership
from langedu.evm.machine import Moment
from langedu.ledger.blocks import Header
from langedu.ledger.encoding import sha256
from langedu.ledger.entries import author_of
from langedu.ledger.members import Roster, ValidatorSet
from langedu.ledger.proofs import (
    Branch,
    FinalBlock,
    Handover,
    NamedMember,
    RecordProof,
    SignedHeader,
)
from langedu.ledger.sealing import SALT_BYTES
from langedu.runtime.chain import Chain
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.family.viewing import folders_seen_by, records_in
from langedu.runtime.transacting import until_outbox_is_final
from langedu.store import handovers
from langedu.store.folders import Folder


def roster_of(chain: Chain, height: int) -> Roster:
    """The members who could sign a final block and its content."""
    header, before = map(chain.store.blocks.header, (height, height - 1))
    if header and header.members_root == chain.roster.root:
        return chain.roster
    return _roster_after(chain, before) if before else chain.spec.founders


def _roster_after(chain: Chain, header: Header) -> Roster:
    view = chain.machine.view(header.state_root, Moment(header.height, header.time_ms))
    return Roster(membership.members(view))


@lru_cache(maxsize=1_024)
def _validators_after(chain: Chain, header: Header) -> ValidatorSet:
    """Every proof needs the same handovers, and reading the members takes the EVM."""
    return _roster_after(chain, header).validators


def final_block(chain: Chain, height: int) -> FinalBlock:
    validators, steps = chain.spec.founders.validators, []
    for at in handovers.before(chain.store.db, height):
        outline, certificate = chain.store.blocks.outline(at)
        signed = SignedHeader.of(outline.header, certificate, validators)
        validators = _validators_after(chain, outline.header)
        steps.append(Handover(signed, [(m, key.hex()) for m, key in validators.keys.items()]))
    outline, certificate = chain.store.blocks.outline(height)
    signed = SignedHeader.of(outline.header, certificate, validators)
    return FinalBlock(chain.spec.genesis.hex(), steps, signed)


def named_member(roster: Roster, member_id: int) -> NamedMember:
    member = roster.member(member_id)
    branch = Branch.of(roster.leaves, roster.leaves.index(member.leaf))
    return NamedMember(member.id, member.name, member.role, member.signing_key.hex(), branch)


async def prove(
    viewer: Guardian, record_id: str, learner: str | None, source: str | None, recorder: str | None
) -> RecordProof:
    node = viewer.node

    def find() -> int:
        folders = None if learner is None else folders_seen_by(viewer, learner, source)
        return _position_of(viewer, record_id, folders, recorder)

    position = find()
    if position in node.store.outbox.span:
        await until_outbox_is_final(node)
        # A record that is sealed anew while it waits moves to another position.
        position = find()
    return _proof_at(viewer, position)


def _position_of(
    viewer: Guardian, record_id: str, folders: Sequence[Folder] | None, recorder: str | None
) -> int:
    members = viewer.node.chain.members
    positions = _standing_with_id(viewer, _id_bytes(record_id), folders)
    if recorder is not None:
        positions = [each for each in positions if author_of(each) == members.id_of(recorder)]
    if not positions:
        raise NotFoundError(
            f"no record {record_id} that you may read stands: it is unknown, voided or erased"
        )
    if len(positions) > 1:
        names = " and ".join(sorted(members.names[author_of(each)] for each in positions))
        raise ConflictError(f"{names} each have a record {record_id}: choose one with --from")
    return positions[0]


def _id_bytes(record_id: str) -> bytes:
    with suppress(ValueError):
        return UUID(record_id).bytes
    raise InvalidError(f"{record_id!r} is not a record's id: `langedu records` lists them")


def _standing_with_id(
    viewer: Guardian, record_id: bytes, folders: Sequence[Folder] | None
) -> list[int]:
    if folders is None and isinstance(viewer, Household):
        queries, members = viewer.node.store.queries, viewer.node.chain.members.names
        found = (queries.by_id(record_id, member=each, voided=False) for each in members)
        return [each.position for each in found if each]
    standing, _ = records_in(
        viewer, viewer.guarded_folders() if folders is None else folders, slice(None)
    )
    return [each.position for each in standing if each.facts.id == record_id]


def _proof_at(viewer: Guardian, position: int) -> RecordProof:
    chain, store = viewer.node.chain, viewer.node.store
    located = store.blocks.locate(position)
    if located is None:
        raise UnavailableError("the record is not final yet, so it has no proof: try again later")
    height, batch = located
    body = store.entries.body(position)
    salted = viewer.keyring.open_salted(body)
    leaves = [each.leaf for each in store.blocks.outline(height)[0].batches]
    return RecordProof(
        format="langedu-record-proof",
        version=1,
        statement=salted[SALT_BYTES:].decode(),
        salt=salted[:SALT_BYTES].hex(),
        rest_hash=sha256(body[32:]).hex(),
        entry_branch=Branch(position - batch.first, [h.hex() for h in store.paths.of(position)]),
        batch=batch.leaf.hex(),
        batch_branch=Branch.of(leaves, leaves.index(batch.leaf)),
        member=named_member(roster_of(chain, height), batch.member),
        chain=final_block(chain, height),
    )
