import csv
import json
import stat
import sys

import pyarrow.parquet
import pytest

from langedu.errors import ForbiddenError, InvalidError, NotFoundError
from langedu.records.parquet import load_pyarrow
from langedu.sdk import Client
from tests.harness import command, command_json, eventually, post, running, statement

MARKS = """learner,resource,timestamp,score,title
L17,510,2024-03-29T10:00:00Z,0.5,=1+1
L17,510,2024-03-29T10:00:00Z,0.5,=1+1
李明,511,,,
李明,509,,,"a;=2, ""b"" "
"""


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """The school has L17, 李明 and ana. The venue shares one record of ana's, and keeps one."""
    folder = tmp_path_factory.mktemp("export")
    with running(folder / "devnet", "venue,school") as devnet:
        school, venue = devnet["school"].client(), devnet["venue"].client()
        (folder / "marks.csv").write_text(MARKS, encoding="utf-8")
        command("langedu", "import", folder / "marks.csv", node=devnet["school"])
        (wrong,) = post(school, statement(result={"response": "long\u2028" * 20_000}))
        post(school, statement(verb="voided", object={"objectType": "StatementRef", "id": wrong}))
        post(venue, [statement(resource="museum"), statement("bo")])
        school.claim(venue.invite("ana@example.org").code, "ana@example.org")
        eventually(lambda: len(school.export().records) == 7)
        devnet.marks = folder / "marks.csv"
        yield devnet


def held(client, *learner, limit=1000):
    found, after = [], 0
    while after is not None:
        page = client.export(*learner, after=after, limit=limit)
        found += [json.loads(bytes(each.statement)) for each in page.records]
        after = page.next
    return [{k: v for k, v in each.items() if k not in ("stored", "authority")} for each in found]


def test_all_is_own_then_shared_with_the_voided(network):
    client = network["school"].client()
    assert [each.member for each in client.export().records] == ["school"] * 6 + ["venue"]
    assert held(client, limit=1) == held(client)
    assert held(client, "ana@example.org", limit=1) == held(client)[4:]


@pytest.mark.parametrize("name", ["all.jsonl.gz", "all.csv", "all.parquet"])
def test_a_fresh_network_gets_the_same_records_and_names(network, tmp_path, name):
    old, file = network["school"], tmp_path / name
    assert command_json("langedu", "export", file, node=old)["exported"] == 7
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    (tmp_path / "resources.csv").write_text("resource,title\n511,Greetings\n")
    with running(tmp_path / "fresh", "school") as fresh:
        new = fresh["school"]
        counts = command_json("langedu", "import", file, network.marks, node=new)
        assert (counts["stored"], counts["skipped"], counts["rejected"]) == (7, 4, 0)
        assert held(new.client()) == held(old.client())
        assert [each.resource for each in new.client().records("李明").records] == ["511", "509"]
        command("langedu", "catalogue", "import", tmp_path / "resources.csv", node=new)
        assert new.client().records("李明").records[0].title == "Greetings"


def test_a_node_with_records_keeps_anothers_names_apart(network, solo, tmp_path):
    command("langedu", "import", network.marks, node=solo)
    command("langedu", "export", tmp_path / "L17.jsonl", "--learner", "L17", node=network["school"])
    assert command_json("langedu", "import", tmp_path / "L17.jsonl", node=solo)["stored"] == 2
    assert "fits 2 learners" in command("langedu", "records", "L17", node=solo, ok=False).stderr


def test_tables_are_readable_and_hold_no_formula(network, tmp_path):
    for name in ("a.csv", "a.parquet"):
        command("langedu", "export", tmp_path / name, "--learner", "L17", node=network["school"])
    row, _ = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row[key] for key in ("learner", "resource", "title")] == ["L17", "510", "'=1+1"]
    row, _ = pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist()
    assert (row["title"], row["score"], row["timestamp"].hour) == ("=1+1", 0.5, 10)


def test_a_failed_export_harms_no_file(network, tmp_path):
    (file := tmp_path / "a.csv").write_text("mine")
    export = ("langedu", "export", file)
    assert "--overwrite" in command(*export, node=network["school"], ok=False).stderr
    command(*export, "--overwrite", "--learner", "nobody", node=network["school"], ok=False)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_a_hosted_guardian_exports_their_ward_and_nothing_else(network):
    school, venue = network["school"].client(), network["venue"].client()
    school.host_guardian("parent", "a long made-up password")
    guardian = Client(school.url, "parent", "a long made-up password")
    guardian.claim(venue.invite("bo@example.org").code, "Bo")
    assert eventually(lambda: held(guardian, "Bo", limit=1)) == held(venue, "bo@example.org")
    assert len(held(school)) == 7
    with pytest.raises(ForbiddenError):
        guardian.export()
    for other in ("L17", "learner:1"):
        with pytest.raises(NotFoundError):
            guardian.export(other)


def test_parquet_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InvalidError, match=r"langedu\[parquet\]"):
        load_pyarrow()
