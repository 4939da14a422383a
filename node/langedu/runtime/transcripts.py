"""Issuing transcripts of this member's own records. The node keeps nothing of them."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from langedu.errors import ForbiddenError, InvalidError, NotFoundError, TooLargeError
from langedu.evm import credentials as contract
from langedu.ledger.encoding import encode
from langedu.ledger.proofs import Anchor, Branch
from langedu.ledger.sealing import SALT_BYTES
from langedu.records import badges
from langedu.records.badges import Attested, Issuer, Json
from langedu.records.facts import title_of
from langedu.records.names import short_name
from langedu.runtime.clock import now_ms
from langedu.runtime.family.viewing import Seen
from langedu.runtime.node import Node
from langedu.runtime.proving import final_block, named_member, roster_of
from langedu.runtime.transacting import Final, transact
from langedu.sdk import credentials

MAX_RECORDS = 1_000
MAX_CLAIM_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Choice:
    """Records by id; and, of those that the resources and verbs let by, each resource's latest."""

    records: Sequence[str]
    resources: Sequence[str]
    verbs: Sequence[str]


def choose(node: Node, standing: Sequence[Seen], choice: Choice) -> list[Attested]:
    """`standing` is all of a learner's records, oldest first."""
    by_id = {str(each.statement.id).lower(): each for each in standing}
    own = [each for each in standing if each.folder.owner == node.member and _is_attestable(each)]
    chosen = {each.facts.id: each for each in _named(node, by_id, own, choice.records)}
    if choice.resources or choice.verbs or not choice.records:
        chosen |= {each.facts.id: each for each in _latest(own, choice)}
    if len(chosen) > MAX_RECORDS:
        raise TooLargeError(
            f"that is {len(chosen):,} records, and a transcript holds {MAX_RECORDS:,}: "
            "narrow it with --resource or --verb"
        )
    return [Attested(each.statement, each.facts, _title(each)) for each in chosen.values()]


async def issue(node: Node, records: Sequence[Attested], *, as_badge: bool) -> tuple[bytes, Json]:
    """The digest that the chain keeps, and the signed credential."""
    if as_badge and len(records) > 1:
        raise InvalidError(
            f"a badge is for one record, not {len(records):,}: choose with --record or --resource"
        )
    key = node.signer.key
    name = node.chain.roster.member(node.member).name
    issuer = Issuer(credentials.did_of(bytes(key.verify_key)), name, now_ms() * 1000)
    claims = badges.badge(records[0], issuer) if as_badge else badges.transcript(records, issuer)
    if len(await asyncio.to_thread(credentials.canonical, claims)) > MAX_CLAIM_BYTES:
        raise TooLargeError("these records are too long for one transcript: choose fewer")
    salt = secrets.token_bytes(SALT_BYTES)
    digest = await asyncio.to_thread(credentials.digest_of, claims, salt)
    final = await transact(node, node.keys.node_keys.account, contract.issue(digest))
    anchor = _anchor(node, salt, final)
    return digest, await asyncio.to_thread(credentials.secure, claims, anchor, key)


def _is_attestable(seen: Seen) -> bool:
    """A badge says that its subject did the thing, which a group's record does not."""
    return seen.facts.is_learning and seen.statement.actor.object_type != "Group"


def _named(
    node: Node, by_id: dict[str, Seen], own: Sequence[Seen], record_ids: Sequence[str]
) -> list[Seen]:
    attestable = {str(each.statement.id).lower(): each for each in own}
    for record_id in {each.lower() for each in record_ids} - attestable.keys():
        if record_id not in by_id:
            raise NotFoundError(f"this learner has no standing record {record_id}")
        if (recorder := by_id[record_id].folder.owner) != node.member:
            raise ForbiddenError(
                f"{node.chain.members.names[recorder]} recorded {record_id}, so only it can "
                "attest it: ask it for a transcript, or use `langedu prove`"
            )
        raise InvalidError(f"record {record_id} is not of this learner's own learning")
    return [attestable[each.lower()] for each in record_ids]


def _latest(own: Sequence[Seen], choice: Choice) -> list[Seen]:
    verbs = {*choice.verbs, *(verb.lower() for verb in choice.verbs)}
    if verbs:
        fitting = [e for e in own if verbs & {e.facts.verb, badges.verb_word(e.facts.verb)}]
    else:
        # The last for a resource stays, so a pass or a completion outranks any bare mark.
        fitting = [e for e in own if badges.is_mark(e.statement, e.facts)]
        fitting += [e for e in own if badges.is_achievement(e.facts)]
    latest = {str(each.facts.activity): each for each in fitting}
    wanted = set(choice.resources)
    missing = wanted.difference(latest, map(short_name, latest))
    if missing or not latest:
        what = f"as {' or '.join(choice.verbs or ('passed', 'completed', 'scored'))}"
        raise NotFoundError(
            f"this member has recorded nothing of the learner {what}"
            f"{f' for {min(missing)}' if missing else ''}: choose with --verb or --record"
        )
    chosen = {iri: e for iri, e in latest.items() if not wanted or wanted & {iri, short_name(iri)}}
    for other in own:
        if (last := chosen.get(str(other.facts.activity))) and _may_replace(other, last):
            raise InvalidError(
                f"{_title(last)} has different marks, and no dates to say which is the latest "
                f"({other.statement.id} and {last.statement.id}): choose with --record, "
                "and add other resources with --resource"
            )
    return list(chosen.values())


def _may_replace(other: Seen, last: Seen) -> bool:
    """The order of storing says nothing: a grade that goes back to an old value is not stored."""
    if other.facts.timestamp_us and last.facts.timestamp_us:
        return False
    both_marks = all(
        badges.is_mark(e.statement, e.facts) and not badges.is_achievement(e.facts)
        for e in (other, last)
    )
    outcome = badges.outcome_of(other.statement, other.facts)
    differs = outcome not in (None, badges.outcome_of(last.statement, last.facts))
    return differs and (both_marks or other.facts.verb == last.facts.verb)


def _title(seen: Seen) -> str:
    """Not the catalogue's title, which another member may have written."""
    return title_of(seen.statement) or short_name(str(seen.facts.activity))


def _anchor(node: Node, salt: bytes, final: Final) -> Anchor:
    chain, height = node.chain, final.height
    receipts = node.store.contracts.receipts(range(height, height + 1))
    slot = [encoded for *_, encoded in receipts].index(encode(final.receipt))
    leaves = list(map(encode, node.store.blocks.outline(height)[0].submissions))
    return Anchor(
        version=1,
        salt=salt.hex(),
        submission=leaves[slot].hex(),
        submission_branch=Branch.of(leaves, slot),
        member=named_member(roster_of(chain, height), node.member),
        chain=final_block(chain, height),
    )
