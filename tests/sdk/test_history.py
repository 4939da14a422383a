import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from langedu import sdk
from langedu.sdk import Catalogue, Event, Link, MemoryHistory, Resource


def day(number):
    return datetime(2025, 1, number, tzinfo=UTC)


@pytest.fixture
def history():
    return MemoryHistory(
        [
            Event(1, "urn:late", time=day(3), score=0.5, success=False, height=1),
            Event(2, "urn:tie-z", time=day(2), completion=True, height=2),
            Event(1, "urn:tie-a", time=day(2), height=2),
            Event(1, "urn:undated"),
        ]
    )


def test_interactions_are_in_time_order_with_undated_rows_first(history):
    rows = history.interactions()
    names = [rows.resources[code] for code in rows.resource]
    assert names == ["urn:undated", "urn:tie-z", "urn:tie-a", "urn:late"]
    np.testing.assert_equal(rows.time, [np.nan, *(day(n).timestamp() for n in (2, 2, 3))])
    np.testing.assert_equal(rows.score, [np.nan, np.nan, np.nan, 0.5])
    assert (rows.success.tolist(), rows.completion.tolist()) == ([-1, -1, -1, 0], [-1, 1, -1, -1])
    assert [len(history.interactions(learner)) for learner in (1, 2, 3)] == [3, 1, 0]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"learner": 2}, ["urn:tie-z"]),
        ({"resource": "urn:undated"}, ["urn:undated"]),
        ({"since": day(2)}, ["urn:late"]),
        ({"until": day(2)}, ["urn:tie-z", "urn:tie-a"]),
        ({"learner": 1, "heights": range(2, 9)}, ["urn:tie-a"]),
    ],
)
def test_records_are_filtered(history, filters, expected):
    assert [record.statement.object.id for record in history.records(**filters)] == expected


def test_a_title_comes_from_the_catalogue_then_records_then_the_name():
    catalogue = Catalogue(
        [Resource("urn:a", "A"), Resource("urn:b")], [], {"urn:a": "a", "urn:b": "b"}
    )
    iris = "urn:a", "urn:b", "langedu://school.1//510"
    assert [catalogue.title(iri) for iri in iris] == ["A", "b", "510"]


def test_the_graph_keeps_lone_resources_and_parallel_links():
    links = [Link("urn:a", "covers", "urn:t"), Link("urn:a", "tests", "urn:t")]
    graph = Catalogue([Resource("urn:a"), Resource("urn:lone", "Lone")], links).graph()
    assert graph.nodes["urn:lone"]["resource"].title == "Lone"
    assert list(graph["urn:a"]["urn:t"]) == ["covers", "tests"]


def test_every_name_loads_and_none_before_it_is_used():
    assert [getattr(sdk, name).__name__ for name in sdk.__all__] == sdk.__all__
    code = "import sys; from langedu.sdk import History, Request; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
