"""One validator of four proposes what it should not. The others refuse, and go on."""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from nacl.signing import SigningKey

from langedu.ledger import blocks
from langedu.ledger.batches import CheckedBatch, Tip, sign_batch
from langedu.ledger.entries import commitment_of, new_folder
from langedu.ledger.sealing import new_key, seal_record
from langedu.ledger.signing import Signer
from langedu.ledger.spec import Limits, Timeouts
from langedu.ledger.succession import Head
from langedu.runtime.chain import Executed
from langedu.runtime.clock import now_ms
from langedu.runtime.proposals import Proposals
from tests.harness import all_statements, post, running, statement, verify
from tests.system.rogue import rogue, soon

HONEST = ("school", "family", "venue")


@pytest.fixture(scope="module")
def three_of_four(tmp_path_factory):
    quick = Timeouts(block_interval_ms=10, propose_ms=1_000, vote_ms=100)
    with running(tmp_path_factory.mktemp("devnet"), start=False, timeouts=quick) as devnet:
        devnet.start(*HONEST)
        post(devnet["school"].client(), statement())
        devnet.settle()
        yield devnet


def with_header(outline, **changes):
    return replace(outline, header=replace(outline.header, **changes))


def with_batch(node, outline, header, bodies=()):
    node.pool.add(CheckedBatch(header, list(bodies), list(map(commitment_of, bodies))))
    outline = replace(outline, batches=(*outline.batches, header))
    return with_header(outline, activity_root=blocks.activity_root(outline.batches))


def own_batch(node, outline, *, signer=None, tip=None, owner=None, sent=None):
    signer = signer or node.signer
    tip = tip or Tip.empty(signer.member)
    body = seal_record(b"{}", new_folder(owner or signer.member), 0, new_key())
    header = sign_batch(signer, tip, tip.end, [commitment_of(body)], len(body))
    return with_batch(node, outline, header, [sent(body) if sent else body])


def erasing_a_record(node, outline):
    erased = (node.store.blocks.outline(1)[0].batches[0].positions[-1],)
    return with_header(replace(outline, erased=erased), erasure_root=blocks.erasure_root(erased))


FAULTS = {
    "has a wrong state root": lambda n, o: with_header(o, state_root=bytes(32)),
    "batch 1 of member 1 does not follow": lambda n, o: with_batch(
        n, o, n.store.blocks.outline(1)[0].batches[0]
    ),
    "batch 2 of member 4 does not follow": lambda n, o: own_batch(
        n, o, tip=Tip.empty(4)._replace(number=1)
    ),
    "9 is not a member's id": lambda n, o: own_batch(
        n, o, signer=Signer(n.signer.genesis, 9, SigningKey.generate())
    ),
    "member 4 wrote into a folder of member 1": lambda n, o: own_batch(n, o, owner=1),
    "do not match their commitments": lambda n, o: own_batch(n, o, sent=lambda body: body + b"!"),
    "erases the wrong entries": erasing_a_record,
    "is far from this node's clock": lambda n, o: with_header(
        o, time_ms=o.header.time_ms + 3_600_000
    ),
}


def proposing(fault):
    def corrupt(node):
        proposals, prepare = node._proposals, node._proposals.prepare
        node.proposed = []

        def prepare_badly():
            honest = proposals.accepted.pop(prepare().hash)
            outline = fault(node, honest.outline)
            proposals.accepted[outline.hash] = Executed(outline, honest.batches, honest.effects)
            node.proposed.append(outline.hash)
            return outline

        proposals.prepare = prepare_badly

    return corrupt


@pytest.mark.parametrize("reason", FAULTS)
async def test_a_bad_block_is_refused_and_the_next_proposer_succeeds(three_of_four, reason):
    school = three_of_four["school"].client()

    def refused_while_records_become_final():
        post(school, statement())
        school.wait_until_final()
        return any(reason in three_of_four[name].log.read_text() for name in HONEST)

    async with rogue(three_of_four["community"], proposing(FAULTS[reason])) as node:
        await soon(refused_while_records_become_final)
    final = {block.hash for block in school.blocks(limit=1_000).blocks}
    assert node.proposed
    assert final.isdisjoint(each.hex() for each in node.proposed)


async def test_batches_that_a_proposer_leaves_out_become_final_all_the_same(three_of_four):
    school, left_out = three_of_four["school"].client(), []

    def censor(node):
        select = node.pool.select
        node.pool.select = lambda time_ms: left_out.extend(select(time_ms)) or []

    def censored_and_yet_final():
        sent.extend(post(school, statement("censored")))
        school.wait_until_final()
        return left_out

    sent = []
    async with rogue(three_of_four["community"], censor):
        await soon(censored_and_yet_final)
        await asyncio.to_thread(three_of_four.settle)
    stored = all_statements(school, agent='{"mbox": "mailto:censored@example.org"}')
    assert sorted(each["id"] for each in stored) == sorted(sent)
    assert verify(three_of_four["family"])["faults"] == []


def test_proposals_cannot_push_the_chain_time_ever_further_ahead():
    def is_timely(head_ahead_ms, proposed_ahead_ms):
        now = now_ms()
        head = Head(1, b"", now + head_ahead_ms, b"")
        chain = SimpleNamespace(
            head=head, spec=SimpleNamespace(limits=Limits(clock_skew_ms=60_000))
        )
        header = SimpleNamespace(time_ms=now + proposed_ahead_ms, proposer=4)
        return Proposals(chain, None, None, None, None)._is_timely(SimpleNamespace(header=header))

    assert is_timely(0, 50_000)
    assert not is_timely(50_000, 100_000)
    assert is_timely(3_600_000, 3_600_001)
