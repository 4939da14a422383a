import uuid
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha1
from pathlib import Path

import apsw
import pytest

from langedu.runtime.home import Home
from tests.harness import eventually, statement, traces
from tests.xapi.helpers import agent, attachment, contents_of, iri, ok, send_with

STATE, NEW = "/activities/state", {"If-None-Match": "*"}


def state(name, **more):
    return {"activityId": iri(name), "agent": agent(name), **more}


@pytest.fixture(params=["state", "activity", "agent"])
def place(request, name):
    return {
        "state": (STATE, state(name, stateId="a")),
        "activity": ("/activities/profile", {"activityId": iri(name), "profileId": "a"}),
        "agent": ("/agents/profile", {"agent": agent(name), "profileId": "a"}),
    }[request.param]


def test_a_document_comes_back_as_sent_until_it_is_deleted(tool, place):
    path, params = place
    content = bytes(range(256)) * 9
    headers = NEW | {"Content-Type": "text/html; charset=x"}
    ok(tool.put(path, params=params, content=content, headers=headers), 204)
    got, head = tool.get(path, params=params), tool.head(path, params=params)
    assert (got.content, got.headers["Content-Type"]) == (content, "text/html; charset=x")
    assert got.headers["ETag"] == head.headers["ETag"] == f'"{sha1(content).hexdigest()}"'
    assert "sandbox" in got.headers["Content-Security-Policy"]
    ok(tool.put(path, params=params, headers=NEW), 412)
    ok(tool.post(path, params=params, json={}), 400)
    ok(tool.delete(path, params=params, headers={"If-Match": '"0"'}), 412)
    ok(tool.delete(path, params=params, headers={"If-Match": got.headers["ETag"]}), 204)
    ok(tool.get(path, params=params), 404)


def test_post_merges_top_level_properties(tool, place):
    path, params = place
    for sent in ({"a": {"x": 1}, "b": 10**30}, {"a": {"y": 2}}):
        ok(tool.post(path, params=params, json=sent), 204)
    ok(tool.post(path, params=params, json=[1]), 400)
    assert tool.get(path, params=params).json() == {"a": {"y": 2}, "b": 10**30}


@pytest.mark.parametrize("version", ["1.0.3", "2.0.0"])
def test_put_without_a_precondition(connect, place, version):
    path, params = place
    tool = connect("all", version=version)
    first, second = {"2.0.0": (204, 409), "1.0.3": (204, 204) if path == STATE else (400, 409)}[
        version
    ]
    ok(tool.put(path, params=params, json={}), first)
    ok(tool.post(path, params=params, json={}), 204)
    ok(tool.put(path, params=params, json={}), second)


def test_of_writers_with_one_etag_only_one_succeeds(tool, name):
    params = state(name, stateId="a")
    tool.put(STATE, params=params, json="first")
    headers = {"If-Match": tool.get(STATE, params=params).headers["ETag"]}
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(
            lambda n: tool.put(STATE, params=params, json=n, headers=headers), range(6)
        )
    assert sorted(each.status_code for each in answers) == [204, 412, 412, 412, 412, 412]


def test_listing_and_clearing_state(tool, name):
    attempt = {"registration": str(uuid.uuid4())}
    tool.put(STATE, params=state(name, stateId="plain"), json=1)
    since = tool.get("/about").headers["X-Experience-API-Consistent-Through"]
    tool.put(STATE, params=state(name, stateId="attempt", **attempt), json=2)
    ok(tool.get(STATE, params=state(name, stateId="attempt")), 404)
    assert tool.get(STATE, params=state(name)).json() == ["plain", "attempt"]
    assert tool.get(STATE, params=state(name, since=since)).json() == ["attempt"]
    ok(tool.delete(STATE, params=state(name, **attempt)), 204)
    assert tool.get(STATE, params=state(name)).json() == ["plain"]


def test_a_document_past_the_limit_is_refused(tool, name):
    ok(tool.put(STATE, params=state(name, stateId="a"), content=bytes(8 * 2**20 + 1)), 413)


def cells(lrs):
    connection = apsw.Connection(str(Home(Path(lrs.home)).database), apsw.SQLITE_OPEN_READONLY)
    try:
        return [cell for (cell,) in connection.execute("SELECT bytes FROM cells")]
    finally:
        connection.close()


def test_rewriting_a_document_takes_no_more_room(lrs, tool, name):
    def rewrite():
        for size in (3_000, 10, 20_000, 700):
            ok(tool.put(STATE, params=state(name, stateId="a"), content=bytes(size)), 204)
        return len(cells(lrs))

    assert len({rewrite() for _ in range(5)}) == 1


def test_erasing_a_learner_who_has_only_documents_leaves_no_ciphertext(lrs, operator, tool, name):
    bystander = state(f"other{name}", stateId="a")
    tool.put(STATE, params=bystander, json="stays")
    before, written = set(cells(lrs)), set()
    for size in range(1, 4_000, 400):
        tool.put(STATE, params=state(name, stateId=f"{name}{size % 3}"), json=name * size)
        written |= set(cells(lrs)) - before
    tool.post("/agents/profile", params={"agent": agent(name), "profileId": name}, json={name: 1})
    written |= set(cells(lrs)) - before
    needles = [cell[4:36] for cell in written if all(cell[28:36])][::10]
    assert traces(lrs.home, needles)
    assert not traces(lrs.home, [name.encode()])

    operator.erase(f"{name}@example.org")
    assert tool.get(STATE, params=state(name)).json() == []
    assert tool.get("/agents/profile", params={"agent": agent(name)}).json() == []
    assert tool.get(STATE, params=bystander).json() == "stays"
    eventually(lambda: not traces(lrs.home, needles))


def test_an_attachment_goes_with_the_last_record_that_has_it(lrs, operator, tool, name):
    content, before = name.encode() * 100, set(cells(lrs))
    one, other = (statement(who, attachments=[attachment(content)]) for who in (name, f"b{name}"))
    ok(send_with(tool, [one, other], content))
    needles = [cell[4:36] for cell in set(cells(lrs)) - before if any(cell[28:36])]
    operator.erase(f"{name}@example.org", record=one["id"])
    assert contents_of(tool, statementId=other["id"]) == [content]
    assert traces(lrs.home, needles)

    operator.erase(f"b{name}@example.org")
    eventually(lambda: not traces(lrs.home, needles))
    left = set(cells(lrs))
    ok(send_with(tool, [one, other], content))
    assert set(cells(lrs)) == left
