"""Whoever can edit the database cannot do so unseen."""

import shutil
from contextlib import closing

import apsw
import pytest

from langedu.runtime.home import Home
from langedu.runtime.identity import open_store
from langedu.runtime.verify import verify
from tests.harness import post, statement
from tests.operating.machines import machines_in

FIRST = "(SELECT min(position) FROM records)"
BODY = f"(SELECT body FROM entries WHERE position = {FIRST})"
EDIT_A_RECORD = f"UPDATE bodies SET bytes = flip(bytes) WHERE id = {BODY}"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with machines_in(tmp_path_factory.mktemp("original")) as machine:
        node = machine("school").found_alone()
        client, ids = node.start(), []
        for learner in ("ana", "ben"):
            ids += post(client, [statement(learner, result={"score": {"scaled": 0.2}})])
            client.wait_until_final()
        node.stop()
    return node.home, ids


def edited(original, folder, sql):
    home = Home(shutil.copytree(original[0].path, folder))
    with closing(apsw.Connection(str(home.database))) as db:
        db.create_scalar_function("flip", lambda data: data[:-1] + bytes([data[-1] ^ 1]))
        db.execute(sql)
        assert db.total_changes()
    return home


@pytest.mark.parametrize(
    "sql, named",
    [
        (EDIT_A_RECORD, "its body does not match its commitment"),
        (f"UPDATE entries SET body = NULL WHERE position = {FIRST}", "no block erases it"),
        (f"UPDATE entries SET commitment = flip(commitment) WHERE position = {FIRST}", "block 1"),
        ("UPDATE blocks SET header = flip(header) WHERE height = 1", "block 1"),
        ("UPDATE blocks SET certificate = flip(certificate) WHERE height = 2", "block 2"),
        ("UPDATE blocks SET hash = flip(hash) WHERE height = 1", "block 1"),
        ("UPDATE blocks SET total_entries = 77 WHERE height = 2", "block 2"),
        ("UPDATE batches SET leaf = flip(leaf) WHERE height = 2", "block 2"),
        ("DELETE FROM blocks WHERE height = 1", "block 1"),
        ("UPDATE records SET score = 1.0", "its index row does not match the record"),
        (f"DELETE FROM records WHERE position = {FIRST}", "its index row is missing"),
        ("DELETE FROM fresh_mentions; DELETE FROM settled_mentions", "lets queries find it"),
    ],
)
def test_verify_names_the_edit(original, tmp_path, sql, named):
    home = edited(original, tmp_path / "home", sql)
    with closing(open_store(home, read_only=True)) as store:
        faults = verify(home.spec(), store, lambda *_: None).faults
    assert any(named in fault for fault in faults), faults


def test_an_edited_record_is_not_served(original, machine):
    node = machine("school")
    edited(original, node.home.path, EDIT_A_RECORD)
    assert "Fault: entry" in node.command("verify", ok=False).stdout
    client, (changed, intact) = node.start(), original[1]
    assert not client.http.get("/xapi/statements", params={"statementId": changed}).is_success
    assert client.http.get("/xapi/statements", params={"statementId": intact}).is_success
    assert changed not in client.http.get("/xapi/statements").text


def test_a_record_is_not_served_under_the_id_of_another(original, machine):
    node = machine("school")
    other = "(SELECT body FROM entries WHERE position = (SELECT max(position) FROM records))"
    edited(original, node.home.path, f"UPDATE records SET body = {other} WHERE position = {FIRST}")
    answer = node.start().http.get("/xapi/statements", params={"statementId": original[1][0]})
    assert not answer.is_success
