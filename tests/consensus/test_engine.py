"""One engine, fed by hand. It is member 1 of 4; at height 1, member 2 proposes first, then 3."""

import gc
import tracemalloc
from contextlib import suppress
from random import Random
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from langedu.consensus import (
    Broadcast,
    Decide,
    Engine,
    Evidence,
    Hold,
    LogEntry,
    Message,
    Proposal,
    Schedule,
    Send,
    Store,
    Timer,
    Verdict,
    messages,
)
from langedu.consensus.effects import Wait
from langedu.consensus.engine import ANSWERS_PER_GOSSIP
from langedu.consensus.messages import Inquiry, Quorum, Resumed, Summary
from langedu.errors import InvalidError
from langedu.ledger.encoding import decode, encode, sha256
from langedu.ledger.spec import Timeouts
from langedu.ledger.votes import Certificate, Vote, VoteKind
from tests.consensus.fixtures import GENESIS, outline, signer, validator_set

PREVOTE, PRECOMMIT = VoteKind
FOUR = validator_set((1, 2, 3, 4))
A, B, C = outline(1, 2, [b"a"]), outline(1, 3, [b"b"]), outline(1, 2, [b"c"])


def vote(member, kind, block, round_=0, height=1):
    return Vote.sign(signer(member), kind, height, round_, block and block.hash)


def proposal(block, round_=0, valid_round=None):
    proposer = FOUR.proposer(block.header.height, round_)
    return Proposal.sign(signer(proposer), round_, valid_round, block)


def quorum(kind, block, round_=0, members=(2, 3, 4)):
    votes = [vote(member, kind, block, round_) for member in members]
    return Quorum(kind, 1, block and block.hash, Certificate.of(round_, votes))


def only(kind, effects):
    return [effect for effect in effects if isinstance(effect, kind)]


def said(effects):
    return [effect.message for effect in only(Broadcast, effects)]


class Bench:
    def __init__(self, log=(), validators=FOUR, height=1):
        self.work = False
        self.verdict = self.fresh_verdict = Verdict.ACCEPT
        self.prepared = 0
        self.engine = Engine(signer(1), self, Timeouts(), log)
        for peer in (2, 3, 4):
            self.engine.peer_connected(peer)
        self.effects = self.engine.start_height(height, validators)
        self.height = height
        self.fire(Wait.BLOCK_INTERVAL)

    def has_work(self):
        return self.work

    def prepare(self):
        self.prepared += 1
        return outline(self.height, 1, time_ms=self.prepared)

    def process(self, block, fresh):
        return self.fresh_verdict if fresh and self.verdict is Verdict.ACCEPT else self.verdict

    def record(self, effects):
        self.effects += effects
        return effects

    def hear(self, *heard, peer=2):
        return self.record([e for each in heard for e in self.engine.received(peer, each)])

    def fire(self, wait, round_=0):
        return self.record(self.engine.timer_fired(Timer(wait, self.height, round_)))

    def restarted(self):
        entries = [entry for store in only(Store, self.effects) for entry in store.entries]
        return Bench([decode(encode(entry), LogEntry) for entry in entries], height=self.height)


def locked_on_a():
    bench = Bench()
    bench.hear(proposal(A), vote(2, PREVOTE, A), vote(3, PREVOTE, A))
    return bench


def test_a_height_takes_two_writes_two_votes_and_five_signature_checks():
    bench = Bench()
    heard = [vote(member, kind, A) for kind in VoteKind for member in (2, 3, 4)]
    with patch.object(Vote, "is_genuine", autospec=True, side_effect=Vote.is_genuine) as check:
        effects = bench.hear(proposal(A), *heard, *heard)
    assert check.call_count == 4  # The fifth is the proposal's.
    kinds = [type(effect) for effect in effects if not isinstance(effect, Schedule)]
    assert kinds == [Store, Broadcast, Hold, Store, Broadcast, Decide]
    assert said(effects) == [vote(1, PREVOTE, A), vote(1, PRECOMMIT, A)]
    effects[-1].certificate.check(GENESIS, FOUR, 1, A.hash)


def test_a_lone_validator_decides_with_one_write():
    bench = Bench(validators=validator_set((1,)))
    bench.work = True
    assert [type(effect) for effect in bench.engine.work_arrived()] == [Hold, Store, Decide]


def test_a_restarted_proposer_does_not_propose_again():
    bench = Bench(height=4)
    bench.work = True
    first, _ = said(bench.record(bench.engine.work_arrived()))
    again = bench.restarted()
    assert again.prepared == 0 and not said(again.effects)
    assert Send(2, first) in again.hear(Summary(4, 0, (), ()))


def test_the_lock_its_block_and_its_polka_survive_a_restart():
    bench = locked_on_a().restarted()
    assert not said(bench.effects)
    effects = bench.hear(quorum(PRECOMMIT, None), proposal(B, 1))
    assert said(effects) == [vote(1, PREVOTE, None, 1)]
    effects = bench.hear(vote(2, PREVOTE, None, 3), vote(3, PREVOTE, None, 3))
    assert said(effects)[:2] == [quorum(PREVOTE, A, members=(1, 2, 3)), proposal(A, 3, 0)]


def test_a_later_polka_releases_the_lock():
    bench = locked_on_a()
    bench.hear(vote(2, PREVOTE, B, 2), vote(3, PREVOTE, B, 2))
    assert not said(bench.hear(proposal(B, 2, valid_round=1)))
    assert said(bench.hear(quorum(PREVOTE, B, 1)))[0] == vote(1, PREVOTE, B, 2)


def test_an_earlier_polka_does_not_release_the_lock():
    bench = Bench()
    bench.hear(quorum(PREVOTE, A), proposal(B, 1), quorum(PREVOTE, B, 1))
    effects = bench.hear(quorum(PRECOMMIT, None, 1), proposal(A, 2, valid_round=0))
    assert said(effects) == [vote(1, PREVOTE, None, 2)]


def test_the_clock_affects_the_prevote_only():
    bench = Bench()
    bench.fresh_verdict = Verdict.REJECT
    effects = bench.hear(proposal(A), quorum(PREVOTE, A), quorum(PRECOMMIT, A))
    assert said(effects) == [vote(1, PREVOTE, None), vote(1, PRECOMMIT, A)]
    assert effects[-1].outline == A


def test_a_block_is_neither_voted_for_nor_decided_until_it_is_held():
    bench = Bench()
    bench.verdict = Verdict.WAIT
    assert not only((Broadcast, Decide), bench.hear(proposal(A), quorum(PRECOMMIT, A)))
    assert said(bench.fire(Wait.PROPOSE)) == [vote(1, PREVOTE, None)]
    bench.verdict = Verdict.ACCEPT
    assert bench.engine.recheck()[-1].outline == A


def test_nothing_is_signed_while_the_node_may_not_vote():
    bench = Bench()
    bench.engine.may_vote = False
    assert not said(bench.hear(proposal(A)) + bench.fire(Wait.PROPOSE))
    bench.engine.may_vote = True
    assert said(bench.engine.recheck()) == [vote(1, PREVOTE, A)]


def test_nothing_is_signed_below_the_height_of_the_log():
    assert not only((Store, Broadcast), Bench([vote(1, PREVOTE, None, height=5)]).hear(proposal(A)))


def test_a_fresh_block_must_name_its_proposer():
    assert said(Bench().hear(proposal(B))) == [vote(1, PREVOTE, None)]


@pytest.mark.parametrize(
    "forged",
    [
        Proposal.sign(signer(3), 0, None, A),
        Proposal.sign(signer(2, sha256(b"another chain")), 0, None, A),
        proposal(A, valid_round=0),
        replace(proposal(A), outline=replace(A, submissions=C.submissions)),
        replace(vote(3, PREVOTE, A), validator=4),
        vote(5, PREVOTE, A),
        quorum(PRECOMMIT, A, members=(2, 3)),
        quorum(PRECOMMIT, A, members=(2, 3, 3)),
        quorum(PRECOMMIT, A, members=(2, 3, 5)),
        replace(quorum(PREVOTE, A), kind=PRECOMMIT),
    ],
)
def test_a_forgery_does_not_even_wake_a_validator(forged):
    assert Bench().hear(forged) == []


def test_an_equivocator_counts_toward_a_commit_that_others_saw():
    bench = Bench()
    d = outline(1, 2, [b"d"])
    lies = [proposal(C), proposal(d), vote(2, PRECOMMIT, C), vote(2, PRECOMMIT, d)]
    effects = bench.hear(*lies, proposal(A), vote(2, PRECOMMIT, A))
    assert only(Evidence, effects) == [Evidence(*lies[:2]), Evidence(*lies[2:])]
    assert bench.hear(quorum(PRECOMMIT, A), proposal(A))[-1].outline == A


def test_a_flood_from_one_validator_is_not_kept():
    bench = Bench()
    flood = []
    for i in range(300):
        block = outline(1, 2, [b"%d" % i])
        flood += [vote(2, PREVOTE, block), vote(2, PRECOMMIT, None, i), proposal(block, 4 * i)]
        flood += [proposal(block), vote(2, PREVOTE, None, i, height=2)]
    wire = [encode(message) for message in flood]
    tracemalloc.start()
    with (
        patch("langedu.ledger.votes.is_signed", lambda *_: True),
        patch("langedu.consensus.messages.is_signed", lambda *_: True),
    ):
        for data in wire:
            bench.engine.received(2, decode(data, Message))
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < sum(map(len, wire)) // 10
    assert bench.engine.round == 0


def test_a_flood_of_summaries_gets_few_answers():
    bench = locked_on_a()
    answers = [bench.hear(Summary(1, 0, (), ())) for _ in range(20)]
    assert sum(map(bool, answers)) == ANSWERS_PER_GOSSIP


def test_messages_for_the_next_height_are_kept():
    bench = Bench()
    block = outline(2, 3)
    assert bench.hear(proposal(block)) == []
    assert said(bench.engine.start_height(2, FOUR)) == [vote(1, PREVOTE, block, height=2)]


def test_timeouts_are_capped():
    effects = Bench().hear(vote(2, PREVOTE, None, 10**6), vote(3, PREVOTE, None, 10**6))
    assert Schedule(Timer(Wait.PROPOSE, 1, 10**6), Timeouts().cap_ms) in effects


def test_a_lost_log_means_silence_through_two_heights_past_the_tip():
    bench = Bench(log=None, height=5)
    for peer, height in ((2, 5), (3, 4), (4, 10**9)):
        bench.hear(messages.Testimony(height, True, ()), peer=peer)
    assert said(bench.fire(Wait.GOSSIP)) == [Inquiry()]
    bench.hear(messages.Testimony(5, True, ()), peer=4)
    assert said(bench.fire(Wait.GOSSIP)) == [Summary(5, 0, (), ())]
    bench.record(bench.engine.start_height(6, FOUR))
    bench.hear(proposal(outline(6, 3)))
    assert bench.engine.recovering and not only(Store, bench.effects)
    assert Store((Resumed(7, ()),)) in bench.engine.start_height(7, FOUR)
    assert not bench.engine.recovering


def test_where_the_others_are_no_quorum_a_lost_log_is_taken_back_from_them():
    bench = Bench(log=None, validators=validator_set((1, 2, 3)))
    bench.hear(messages.Testimony(1, True, (vote(1, PREVOTE, None),)), peer=2)
    assert bench.engine.recovering
    bench.hear(messages.Testimony(1, True, ()), peer=3)
    assert not bench.engine.recovering
    assert not said(bench.hear(proposal(A)))
    assert not said(bench.restarted().hear(proposal(A)))


def test_an_adopted_lock_on_a_block_that_is_gone_blocks_nothing():
    bench = Bench(log=None, validators=validator_set((1, 2, 3)))
    bench.hear(messages.Testimony(1, True, (vote(1, PRECOMMIT, A),)), peer=2)
    assert said(bench.hear(messages.Testimony(1, True, ()), peer=3)) == [vote(1, PREVOTE, A)]
    assert said(bench.hear(proposal(B, 1))) == [vote(1, PREVOTE, B, 1)]


def test_a_wiped_founder_still_recovers_after_syncing_past_its_time_alone():
    bench = Bench(log=None, validators=validator_set((1,)))
    bench.engine.start_height(9, FOUR)
    assert bench.engine.recovering


def test_damaged_messages_are_refused_or_harmless():
    random = Random(0)
    samples = [proposal(A), vote(2, PREVOTE, A), quorum(PREVOTE, A), Inquiry()]
    samples += [Summary(1, 0, ((0, A.hash),), ((0, PREVOTE, None, (2, 3)),))]
    samples += [messages.Testimony(1, True, (proposal(A), vote(1, PREVOTE, A)))]
    assert [decode(encode(sample), Message) for sample in samples] == samples
    bench = Bench()
    for sample in samples * 300:
        data = bytearray(encode(sample))
        data[random.randrange(len(data))] ^= random.randint(1, 255)
        with suppress(InvalidError):
            bench.hear(decode(bytes(data), Message))
    assert not only((Hold, Decide, Evidence), bench.effects)


def _precommits(members=(1, 2, 3), block=A, round_=0, genesis=GENESIS, kind=PRECOMMIT):
    return [Vote.sign(signer(m, genesis), kind, 1, round_, block.hash) for m in members]


@pytest.mark.parametrize(
    "votes",
    [
        _precommits(members=(1, 2, 2)),
        _precommits(members=(1, 2)),
        _precommits(members=(1, 2, 5)),
        _precommits(block=B),
        _precommits(round_=1),
        _precommits(genesis=sha256(b"another chain")),
        _precommits(kind=PREVOTE),
    ],
)
def test_a_bad_certificate_is_refused(votes):
    Certificate.of(0, _precommits()).check(GENESIS, FOUR, 1, A.hash)
    with pytest.raises(InvalidError):
        Certificate.of(0, votes).check(GENESIS, FOUR, 1, A.hash)
