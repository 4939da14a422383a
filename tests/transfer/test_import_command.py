import gzip
import json
import socket

import pytest

from tests.harness import all_statements, command, command_json, running, statement


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def counts(node, *arguments, **options):
    tally = command_json("langedu", "import", *arguments, node=node, **options)
    return tally["stored"], tally["skipped"], tally["rejected"]


def test_identical_rows_again_and_longer(solo, write):
    rows = "learner,resource\nU1,b\nU1,a\nU1,a\n"
    assert counts(solo, write("a.csv", rows)) == (3, 0, 0)
    longer = write("b.csv", rows + "U1,a\n")
    assert counts(solo, longer, "--dry-run") == counts(solo, longer) == (1, 3, 0)
    records = solo.client().records("U1").records
    assert [(each.resource, each.timestamp) for each in records] == [(r, None) for r in "baaa"]


def test_bad_rows_are_named_and_kept(solo, write):
    marks = write("marks.csv", "learner,resource,date\nU2,a,2024-03-29\nU2,,2024-03-29\nU2,a,no\n")
    rejects = marks.with_name("rejects.jsonl")
    done = command("langedu", "import", marks, "--rejects", rejects, node=solo)
    assert "line 3: resource: is empty" in done.stderr
    rows = map(json.loads, rejects.read_text().splitlines())
    assert [(row["line"], row["field"]) for row in rows] == [(3, "resource"), (4, "timestamp")]
    assert counts(solo, marks, "--rejects", rejects) == (0, 1, 2)
    done = command("langedu", "import", marks, "--rejects", marks, node=solo, ok=False)
    assert "would overwrite" in done.stderr


def test_new_ids_keeps_each_once_in_any_order(solo, write):
    first = statement("twice")
    lines = [json.dumps(each) + "\n" for each in (first, statement("twice", "b", id=first["id"]))]
    file = write("a.jsonl", "".join([*lines, lines[1]]))
    assert counts(solo, file, "--new-ids", "--dry-run") == (2, 1, 0)
    assert counts(solo, file) == (1, 0, 2)
    assert counts(solo, file, "--new-ids") == (1, 2, 0)
    assert counts(solo, file, write("b.jsonl", "".join(lines[::-1])), "--new-ids") == (0, 5, 0)


def test_a_file_in_doubt_stops_no_other_and_a_missing_one_stops_all(solo, write):
    doubtful = write("a.csv", "learner,resource,date\nU3,a,01/02/2024\n")
    clear = write("b.csv", "learner,resource\nU3,b\n")
    done = command("langedu", "import", clear, clear.with_name("c.csv"), node=solo, ok=False)
    assert "c.csv: no such file" in done.stderr
    done = command("langedu", "import", doubtful, clear, node=solo, ok=False)
    assert "--date-order" in done.stderr
    assert done.stdout.startswith("1 stored")


def test_a_statement_too_deep_for_a_request_refuses_no_other(solo, write):
    deep = statement(result={"extensions": {"urn:deep": json.loads("[" * 61 + "]" * 61)}})
    file = write("a.jsonl", "\n".join(map(json.dumps, [statement(), statement(), deep])))
    done = command("langedu", "import", file, node=solo)
    assert done.stdout.startswith("2 stored")
    assert "line 3: the JSON is nested" in done.stderr


def test_a_graph_in_doubt_publishes_nothing(solo, write):
    run = ("langedu", "catalogue", "import", write("a.csv", "resource\n510\n"))
    command(*run, "--graph", write("b.csv", "a,b\n1,2\n"), node=solo, ok=False)
    assert command_json(*run, node=solo)["stored"] == 1


def test_a_node_that_is_down(solo, write):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = {"LANGEDU_URL": f"http://127.0.0.1:{unused.getsockname()[1]}"}
        done = command("langedu", "import", write("a.csv", ""), node=solo, env=url, ok=False)
    assert "is the node running?" in done.stderr


def test_real_statements_come_back_as_sent(shared_data, tmp_path):
    mooc, moodle = shared_data / "xapi/fun-mooc.jsonl.gz", shared_data / "xapi/moodle.jsonl"
    lines = gzip.decompress(mooc.read_bytes()).splitlines() + moodle.read_bytes().splitlines()
    with running(tmp_path, "school") as devnet:
        assert counts(devnet["school"], mooc, moodle) == (22_190, 0, 0)
        back = all_statements(devnet["school"].client(), ascending="true")
    for sent, got in zip(map(json.loads, lines), back, strict=True):
        assert got | {key: sent[key] for key in sent.keys() - {"stored", "authority"}} == got


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("xapi/h5p.jsonl xapi/spec-examples.jsonl", [], (19, 2, 2)),
        ("xapi/openedx.jsonl", ["--new-ids"], (56, 7, 27)),
        ("exports/caliper.jsonl", ["--new-ids"], (49, 10, 1)),
        ("exports/canvas-gradebook.csv exports/moodle-log.csv", ["--timezone=UTC"], (19, 13, 0)),
        ("exports/collection.anki2 exports/anki-review-log.csv", ["--learner=A"], (12_586, 0, 0)),
    ],
)
def test_real_files(solo, shared_data, names, options, expected):
    assert counts(solo, *(shared_data / name for name in names.split()), *options) == expected
