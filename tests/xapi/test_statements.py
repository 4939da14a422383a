import gzip
import json
import uuid
from datetime import datetime

import pytest

from tests.harness import statement
from tests.xapi.helpers import (
    agent,
    attachment,
    contents_of,
    find,
    ids,
    iri,
    ok,
    pages,
    send,
    send_with,
)


def test_a_moodle_batch_gets_ids_and_stored_times_in_order(tool, name):
    batch = [{k: v for k, v in statement(name).items() if k != "id"} for _ in range(30)]
    given = send(tool, batch)
    response = tool.get("/statements", params={"agent": agent(name), "ascending": "true"})
    found = response.json()["statements"]
    stored = [datetime.fromisoformat(each["stored"]) for each in found]
    assert ids(found) == given
    assert stored == sorted(set(stored))
    through = response.headers["X-Experience-API-Consistent-Through"]
    assert datetime.fromisoformat(through) >= stored[-1]


def test_sending_again_is_fine_and_a_different_statement_is_a_conflict(tool, name):
    first, other = statement(name), statement(name)
    ok(tool.put("/statements", params={"statementId": first["id"]}, json=first), 204)
    assert send(tool, first) == [first["id"]]
    ok(tool.post("/statements", json=[other, first | {"result": {"success": True}}]), 409)
    ok(tool.put("/statements", params={"statementId": first["id"]}, json=other), 400)
    assert ids(find(tool, agent=agent(name))) == [first["id"]]


def test_filters(tool, name):
    person, registration = json.loads(agent(name)), str(uuid.uuid4())
    own = statement(name, name, context={"registration": registration})
    context = {"instructor": person, "contextActivities": {"parent": {"id": iri(name)}}}
    taught = statement(context=context)
    in_group = statement(verb="failed") | {"actor": {"objectType": "Group", "member": [person]}}
    comment = statement() | {"object": {"objectType": "StatementRef", "id": own["id"]}}
    send(tool, [own, taught, in_group, comment])
    stored = find(tool, agent=agent(name))[1]["stored"]
    for filters, expected in [
        ({"agent": agent(name)}, [comment, in_group, own]),
        ({"agent": agent(name), "related_agents": True}, [comment, in_group, taught, own]),
        ({"agent": agent(name), "verb": in_group["verb"]["id"]}, [in_group]),
        ({"agent": agent(name), "since": stored}, [comment]),
        ({"agent": agent(name), "until": stored}, [in_group, own]),
        ({"activity": iri(name)}, [comment, own]),
        ({"activity": iri(name), "related_activities": True}, [comment, taught, own]),
        ({"registration": registration.upper()}, [comment, own]),
    ]:
        assert ids(find(tool, **filters)) == ids(expected), filters


def test_voiding(tool, name):
    wrong = statement(name)
    void = statement(verb="voided") | {"object": {"objectType": "StatementRef", "id": wrong["id"]}}
    send(tool, [wrong, void])
    assert ids(find(tool, agent=agent(name))) == [void["id"]]
    ok(tool.get("/statements", params={"statementId": wrong["id"]}), 404)
    ok(tool.get("/statements", params={"voidedStatementId": wrong["id"]}))
    ok(tool.get("/statements", params={"voidedStatementId": void["id"]}), 404)


@pytest.mark.parametrize("ascending", [True, False])
def test_pages_hold_each_statement_once(tool, name, ascending):
    sent = send(tool, [statement(name) for _ in range(120)])
    found = list(pages(tool, agent=agent(name), limit=60, ascending=ascending))
    assert list(map(len, found)) == [60, 60]
    assert ids(found[0] + found[1]) == (sent if ascending else sent[::-1])


def test_a_page_is_bounded_in_bytes(tool, name):
    send(tool, [statement(name, result={"response": "x" * 900_000}) for _ in range(6)])
    assert list(map(len, pages(tool, agent=agent(name)))) == [5, 1]


def test_formats(tool, name):
    old, new = statement(name, name), statement(name, name)
    old["object"]["definition"] = {"name": {"fr": "Leçon"}, "type": iri("lesson")}
    new["object"]["definition"] = {"name": {"en-GB": "Lesson"}}
    new["actor"]["name"] = "Ana"
    new["verb"]["display"] = {"de": "fertig", "en": "completed"}
    send(tool, [old, new])

    def fetch(form, language=""):
        wanted = {"statementId": new["id"], "format": form}
        return tool.get("/statements", params=wanted, headers={"Accept-Language": language}).json()

    assert fetch("exact").items() >= new.items()
    assert fetch("ids").items() >= (statement(name, name) | {"id": new["id"]}).items()
    canonical = fetch("canonical", "en;q=0.5, fr")
    assert canonical["object"]["definition"] == old["object"]["definition"]
    assert canonical["verb"]["display"] == {"en": "completed"}
    activity = tool.get("/activities", params={"activityId": iri(name)}).json()
    assert activity["definition"]["name"] == {"fr": "Leçon", "en-GB": "Lesson"}


def test_a_large_definition_named_many_times_does_not_swell_an_answer(tool, name):
    defining = statement(resource=name)
    defining["object"]["definition"] = {"name": {"en": "x" * 500_000}}
    naming = statement(context={"contextActivities": {"other": [{"id": iri(name)}] * 300}})
    send(tool, [defining, naming])
    response = tool.get("/statements", params={"statementId": naming["id"], "format": "canonical"})
    assert 500_000 < len(ok(response).content) < 40 * 2**20


def test_signatures_are_checked_and_counted(tool):
    signature = attachment(b"a.b.c", usageType="http://adlnet.gov/expapi/attachments/signature")
    assert "JWS" in ok(send_with(tool, statement(attachments=[signature]), b"a.b.c"), 400).text
    ok(send_with(tool, statement(attachments=[signature] * 9), b"a.b.c"), 413)


def test_attachments_come_back_once_each(tool, name):
    content = bytes(range(256)) * 20 + b"\r\n--"
    batch = [statement(name, attachments=[attachment(content)]) for _ in range(2)]
    ok(send_with(tool, batch, content))
    assert contents_of(tool, agent=agent(name)) == [content]


def test_naming_a_sum_does_not_fetch_another_records_attachment(tool, name):
    content = name.encode()
    ok(send_with(tool, statement(attachments=[attachment(content)]), content))
    (linked,) = send(tool, statement(attachments=[attachment(content, fileUrl=iri("file"))]))
    assert contents_of(tool, statementId=linked) == []


def test_attachments_must_match_their_statements(tool, name):
    sent = statement(name, attachments=[attachment(b"a")])
    assert sent["id"] in ok(tool.post("/statements", json=sent), 400).text
    ok(send_with(tool, sent, b"b"), 400)
    ok(send_with(tool, sent, b"a", b"b"), 400)
    assert find(tool, agent=agent(name)) == []


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("limit=-1", "limit"),
        ("limit=1&limit=2", "limit"),
        ("Limit=1", "Limit"),
        ("since=yesterday", "since"),
        ("ascending=1", "ascending"),
        ("format=short", "format"),
        ("verb=completed", "verb"),
        ("registration=1", "registration"),
        ("agent=ana", "agent"),
        ('agent={"objectType":"Group","member":[{"mbox":"mailto:a@b.c"}]}', "agent"),
        (f"statementId={uuid.UUID(int=1)}&limit=1", "limit"),
        ("activity=a:%ff", "UTF-8"),
    ],
)
def test_a_bad_parameter_is_named(tool, query, named):
    response = ok(tool.get(f"/statements?{query}"), 400)
    assert named in response.json()["error"]
    assert "X-Experience-API-Consistent-Through" in response.headers


@pytest.mark.parametrize("file", ["fun-mooc.jsonl.gz", "moodle.jsonl"])
def test_real_statements_come_back_as_sent(connect, shared_data, file):
    data = (shared_data / "xapi" / file).read_bytes()
    lines = (gzip.decompress(data) if file.endswith(".gz") else data).splitlines()
    sent = list(map(json.loads, lines))
    tool = connect("statements/write", "statements/read/mine")
    given = [i for start in range(0, len(sent), 500) for i in send(tool, sent[start : start + 500])]
    found = {each["id"]: each for each in find(tool)}
    assert list(found) == given[::-1]
    for statement_id, original in zip(given, sent, strict=True):
        for set_by_the_store in ("stored", "authority"):
            original.pop(set_by_the_store, None)
        added = found[statement_id].keys() - original.keys()
        assert added <= {"id", "stored", "authority", "version", "timestamp"}
        assert found[statement_id].items() >= original.items()
