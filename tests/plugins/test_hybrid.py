import gzip
import math
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks import protocol
from benchmarks.validate_hybrid import validate
from langedu.sdk import Catalogue, Event, Link, MemoryHistory, Request, Resource
from langedu_plugins.recommenders.hybrid import Hybrid, neighbours

ME = 1000
START = datetime(2025, 1, 1, tzinfo=UTC)


def walks(*paths):
    return [Event(learner, step) for learner, path in enumerate(paths) for step in path]


def fitted(events=(), resources=(), links=()):
    history = MemoryHistory(events, Catalogue(resources, links))
    hybrid = Hybrid()
    hybrid.fit(history)

    def ask(*steps, k=10, unseen=False):
        for step in steps:
            history.add(Event(ME, step) if isinstance(step, str) else step)
        return {r.resource: r.reason for r in hybrid.recommend(history, Request(ME, k, unseen))}

    return ask


def test_an_empty_node_recommends_nothing():
    assert fitted()("a") == {}


def test_the_newest_record_counts_without_a_refit():
    ask = fitted(walks(*["abc"] * 6, *["xyz"] * 6))
    assert ask("a", k=1) == {"b": "Other learners went on to this after “a”."}
    assert ask("x", k=1) == {"y": "Other learners went on to this after “x”."}


def test_the_way_a_learner_came_decides_at_a_fork():
    ask = fitted(walks(*["amb"] * 9, *["xmy"] * 6))
    assert list(ask("x", "m", k=1)) == ["y"]


def test_a_step_already_taken_is_passed_over():
    assert list(fitted(walks(*["abcd"] * 6, *["xy"] * 20))("b", "a", k=1)) == ["c"]


def test_a_new_learner_gets_the_popular_and_then_the_catalogue_in_order():
    ask = fitted(walks(*["p"] * 6, "q"), [Resource(name) for name in "zqapm"])
    answer = ask()
    assert list(answer) == list("pqzam")
    assert answer["p"] == "Popular with other learners."
    assert answer["q"] == answer["z"] == "Something you have not tried yet."


def test_no_reason_speaks_of_a_handful_of_learners():
    answer = fitted(walks(*["abc"] * 4))("b")
    assert answer["c"] == "A possible next step after “b”."
    assert not any("learner" in reason for reason in answer.values())


@pytest.mark.parametrize(
    "titles",
    [
        ("Adding fractions", "Volcanoes", "Dividing FRACTIONS"),
        ("分数的加法", "火山地貌", "分数除法入门"),
        ("ひらがなの書き方", "火山と地震", "ひらがなを読む"),
        ("Python入门", "火山地貌", "高级Ｐｙｔｈｏｎ"),
    ],
)
def test_text_finds_a_resource_that_nobody_has_used(titles):
    ask = fitted([], [Resource(name, title) for name, title in zip("abc", titles, strict=True)])
    assert ask("a", k=1) == {"c": f"Its title or description resembles that of “{titles[0]}”."}


def test_topics_and_links_find_resources():
    resources = [
        Resource("a", topics=("maths", "sums")),
        Resource("b"),
        Resource("c", topics=("maths", "sums")),
    ]
    resources += [Resource("d", topics=("maths",)), Resource("e"), Resource("f")]
    links = [Link("a", "by", "author"), Link("e", "by", "author"), Link("f", "follows", "a")]
    answer = fitted([], resources, links)("a")
    assert answer["c"] == "Shares the topic “sums” with “a”."
    assert answer["e"] == answer["f"] == "The catalogue connects this with “a”."
    assert list(answer)[-1] == "b"


def test_numbered_titles_form_a_series_and_numbered_ids_do_not():
    titled = [Resource(str(n), f"Lesson {n}") for n in (1, 11, 10, 9)]
    assert fitted([], titled)("9", k=1) == {"10": "Comes after “Lesson 9” in a numbered series."}
    assert list(fitted([], [Resource(each.id) for each in titled])("9")) == ["1", "11", "10"]


FAILED = "You tried this and have not passed it yet."
UNFINISHED = "You started this, and it is not recorded as finished."


@pytest.mark.parametrize(
    ("outcomes", "reason"),
    [
        ([{}], None),
        ([{"success": False, "completion": True}], FAILED),
        ([{"verb": "https://example.org/failed"}], FAILED),
        ([{"verb": "passed", "success": False}], FAILED),
        ([{"success": False}, {"verb": "passed"}], None),
        ([{"completion": False, "score": 0.2}], UNFINISHED),
        ([{"verb": "attempted"}], UNFINISHED),
        ([{"verb": "attempted", "score": 0.9}], None),
        ([{"verb": "completed"}, {"verb": "launched"}], None),
    ],
)
def test_only_the_failed_and_unfinished_come_again(outcomes, reason):
    ask = fitted(walks("ab"))
    assert ask(*(Event(ME, "a", **outcome) for outcome in outcomes)).get("a") == reason
    assert list(ask(unseen=True)) == ["b"]


@pytest.mark.parametrize("follow_topics", [True, False])
def test_weights_are_learned_from_what_this_nodes_learners_do(follow_topics):
    """Nobody has used the two rivals, so only the weights can tell them apart."""
    resources, paths = [], []
    for n in range(150):
        word = "".join(chr(ord("a") + int(digit)) for digit in f"{n:03}")
        resources += [
            Resource(f"start{n}", word, topics=(word,)),
            Resource(f"topic{n}", topics=(word,)),
            Resource(f"text{n}", word),
        ]
        paths.append([f"start{n}", f"topic{n}" if follow_topics else f"text{n}"])
    ask = fitted(walks(*paths[1:]), resources)
    assert list(ask("start0", k=1)) == [paths[0][1]]


def test_undated_rows_make_no_trend():
    dated = [Event(n, "dated", time=START + timedelta(n)) for n in range(5, 10)]
    assert list(fitted(dated + walks(*[["undated"]] * 5), [Resource("undated")])()) == [
        "dated",
        "undated",
    ]


def test_ids_are_not_features():
    shuffle = random.Random(1)
    events = walks(*(shuffle.sample("abcdefgh", 4) for _ in range(30)))
    renamed = {name: f"r{9 - n}" for n, name in enumerate("abcdefgh")}
    other = fitted([replace(event, resource=renamed[event.resource]) for event in events])
    assert [renamed[name] for name in fitted(events)("c")] == list(other(renamed["c"]))


def test_a_long_answer_is_filled_from_the_whole_catalogue():
    assert len(fitted(walks("01"), [Resource(str(n)) for n in range(400)])("0", k=300)) == 300


events = st.builds(
    Event,
    learner=st.integers(0, 3),
    resource=st.sampled_from("abcdef"),
    time=st.none() | st.integers(0, 3).map(lambda days: START + timedelta(days)),
    success=st.none() | st.booleans(),
)
resources = st.builds(Resource, st.sampled_from("defg"), st.text("a1 分", max_size=5))


@given(st.lists(events), st.lists(events), st.lists(resources), st.integers(1, 8), st.booleans())
def test_any_small_history_gets_a_valid_answer(before, since, catalogue, k, unseen):
    history = MemoryHistory(before, Catalogue(catalogue))
    hybrid = Hybrid()
    hybrid.fit(history)
    for event in since:
        history.add(event)
    answer = hybrid.recommend(history, Request(0, k, unseen))
    own = [event for event in before + since if event.learner == 0]
    allowed = {e.resource for e in before} | {r.id for r in catalogue}
    allowed -= {e.resource for e in own}
    if not unseen:
        allowed |= {e.resource for e in own if e.success is False} - {
            e.resource for e in own if e.success
        }
    names, scores = {r.resource for r in answer}, [r.score for r in answer]
    assert names <= allowed
    assert len(names) == len(answer) == min(k, len(allowed))
    assert scores == sorted(scores, reverse=True)
    assert all(map(math.isfinite, scores))


def test_neighbours_are_exact_across_blocks_and_bounded_past_the_budget(monkeypatch):
    vectors = neighbours.unit_rows(sparse.random_array((400, 9), density=0.5, format="csr", rng=0))
    exact = (vectors @ vectors.T).toarray()
    np.fill_diagonal(exact, 0)
    monkeypatch.setattr(neighbours, "_BLOCK_BUDGET", 5000)
    found = neighbours.most_similar(vectors).toarray()
    np.testing.assert_allclose(np.sort(found)[:, -90:], np.sort(exact)[:, -90:])
    monkeypatch.setattr(neighbours, "_PRODUCT_BUDGET", 1)
    found = neighbours.most_similar(vectors).toarray()
    assert 0 < (found > 0).sum(axis=1).max() <= neighbours.NEIGHBOURS
    assert (found <= exact + 1e-9).all()


def test_the_protocol_holds_out_the_last_first_contacts(tmp_path):
    rows = ["L,d,04", "L,b,02", "L,a,02", "L,b,09", "L,c,01", "M,a,01", "M,b,02", "M,b,03"]
    lines = [f"{row[:4]}2025-01-{row[4:]}T00:00:00Z" for row in rows]
    text = "\n".join(["learner,resource,timestamp", *lines])
    (tmp_path / "activities.csv.gz").write_bytes(gzip.compress(text.encode()))
    for part, train, held_out in ("test", "cba", "d"), ("validation", "cb", "a"):
        split = protocol.split(tmp_path, part)
        assert [row["resource"] for row in split.train] == list(train)
        assert protocol.ndcg({"L": ["x", "y", held_out]}, split.held_out) == 0.5
        assert list(split.after_a_break()) == (["L"] if part == "test" else [])


def test_quality_on_real_tutorials(shared_data):
    assert validate(shared_data / "learning" / "mars_en")["ndcg@10"] > 0.365
