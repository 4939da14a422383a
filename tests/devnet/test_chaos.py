"""The chaos run itself: that it breaks what it says, and notices what it should."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langedu.ledger.entries import label_of
from langedu.ledger.sealing import seal_record
from langedu.runtime.home import Home
from langedu.runtime.identity import open_store
from langedu_devnet.chaos.evidence import Evidence, ciphertexts_of, gather, occurring
from langedu_devnet.chaos.journal import Known, Learner
from langedu_devnet.chaos.promises import broken_promises
from langedu_devnet.chaos.relays import relayed
from tests.harness import command, command_json, eventually, post, running, statement

NO, MAYBE, YES = Known


def test_a_short_run_keeps_every_promise(tmp_path):
    report = command_json("langedu-devnet", "chaos", "--seed", 1, "--kills", 6, "--dir", tmp_path)
    assert report["broken"] == []
    assert report["faults"] == {"kills": 6, "pauses": 0, "partitions": 1}
    assert report["records_acknowledged"] > 0
    assert report["proofs_checked"] > 0


def test_it_stays_out_of_a_users_devnet(tmp_path):
    with running(tmp_path, "school", start=False):
        before = set(tmp_path.rglob("*"))
        assert "not empty" in command("langedu-devnet", "chaos", "--dir", tmp_path, ok=False).stderr
        assert set(tmp_path.rglob("*")) == before


def test_relays_cut_one_pair_and_no_other(tmp_path):
    with running(tmp_path, "school,family,venue", start=False) as devnet, relayed(devnet) as relays:
        devnet.up()
        clients = [node.client() for node in devnet.nodes]
        for resets, cut, peers in ((True, "family", [1, 1, 2]), (False, "venue", [1, 2, 1])):
            relays.cut(["school"], [cut], resets=resets)
            eventually(lambda peers=peers: [each.status().peers for each in clients] == peers)
            relays.heal()
            devnet.up()


def test_it_finds_records_lost_doubled_and_not_erased_on_a_real_node(tmp_path):
    def broken():
        devnet.settle()
        return "\n".join(broken_promises([ana], {"school": gather(school, [ana])}))

    with running(tmp_path, "school") as devnet:
        school, ana = devnet["school"], Learner("ana", "school")
        (record,) = post(school.client(), [statement(actor={"mbox": f"mailto:{ana.mail}"})])
        ana.sent, ana.acknowledged = {record, "unanswered"}, {record}
        assert broken() == ""

        ana.acknowledged = ana.sent
        assert broken() == "ana: school lost: 1 record(s), such as unanswered"

        ana.erased, ana.doomed, ana.ciphertexts = YES, {record}, ciphertexts_of(school, ana)
        assert "school keeps what was erased" in broken()
        assert "erased bytes remain in chain.db" in broken()

        devnet.down()
        seal_again(Home(Path(school.home)))
        devnet.up()
        eventually(lambda: school.client().status().entries == 3)
        assert f"school holds doubled: 1 record(s), such as {record}" in broken()


def seal_again(home):
    """What a faulty outbox would do: the last record once more, under another nonce."""
    store = open_store(home)
    with store.db.transaction():
        body = store.entries.body(store.outbox.tail() - 1)
        _, _, folder, generation = label_of(body)
        key = store.keyring.sealing_key(folder, generation)
        store.outbox.append([seal_record(store.keyring.open(body), folder, generation, key)])
    store.close()


def holding(records):
    return Evidence([b"block"], Counter(records), Counter(records))


@pytest.mark.parametrize(
    ("erased", "grant", "school", "venue", "words"),
    [
        (NO, NO, "ab", "", ""),
        (NO, NO, "abc", "", ""),
        (NO, NO, "ac", "", "school lost"),
        (NO, NO, "abcc", "", "doubled"),
        (NO, NO, "abz", "", "nobody sent"),
        (NO, NO, "ab", "a", "venue reads without a grant"),
        (NO, YES, "abc", "abc", ""),
        (NO, YES, "ab", "", "venue has a grant and cannot read"),
        (NO, MAYBE, "ab", "", ""),
        (NO, MAYBE, "ab", "ab", ""),
        (NO, MAYBE, "ab", "a", "venue has a grant and cannot read"),
        (YES, YES, "", "", ""),
        (YES, YES, "c", "", ""),
        (YES, YES, "a", "", "keeps what was erased"),
        (YES, YES, "", "a", "venue reads without a grant"),
        (MAYBE, YES, "", "", ""),
        (MAYBE, YES, "ab", "ab", ""),
        (MAYBE, NO, "a", "", "school lost"),
    ],
)
def test_what_was_unanswered_may_have_happened_but_not_by_half(erased, grant, school, venue, words):
    ana = Learner("ana", "school", set("abc"), set("ab"), {"venue": grant}, erased, frozenset("ab"))
    broken = list(broken_promises([ana], {"school": holding(school), "venue": holding(venue)}))
    assert [words in each for each in broken] == ([True] if words else [])


def test_it_finds_a_fork_and_an_index_that_disagrees_with_the_chain():
    ana, school = Learner("ana", "school", {"a"}, {"a"}), holding("a")
    venue = Evidence([b"another block"], served=Counter("a"), complaints=["a traceback"])
    school.served.clear()
    assert [
        e.split(": 1")[0] for e in broken_promises([ana], {"school": school, "venue": venue})
    ] == [
        "the nodes hold different histories",
        "school does not serve what is final",
        "venue: a traceback",
        "venue serves what its keys do not open",
    ]


@given(st.binary(max_size=40), st.sets(st.binary(min_size=8, max_size=8)), st.integers(0, 40))
def test_the_byte_search_agrees_with_a_plain_one(data, pieces, start):
    pieces |= {piece for piece in [data[start : start + 8]] if len(piece) == 8}
    assert occurring(pieces, data) == {piece for piece in pieces if piece in data}
