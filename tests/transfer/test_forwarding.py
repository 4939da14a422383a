import hashlib
import json

import pytest

from langedu.errors import InvalidError
from langedu.records.multipart import Part, join
from tests.harness import (
    all_statements,
    command,
    command_json,
    eventually,
    post,
    running,
    statement,
    traces,
)
from tests.transfer.stand_in import AUTHORIZATION, ENVIRONMENT, LOGIN, reply


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with running(tmp_path_factory.mktemp("forwarding"), "school,venue") as devnet:
        yield devnet


@pytest.fixture
def client(network):
    client = network["school"].client()
    yield client
    for each in client.forwards().forwards:
        client.remove_forward(each.url)


def accepting(lrs, refuse=lambda _: None):
    taken = []

    def answer(request):
        batch = json.loads(request.body)
        if status := next(filter(None, map(refuse, batch)), None):
            return reply(status)
        taken.extend(each["id"] for each in batch)
        return reply()

    lrs.answer = answer
    return taken


def state(client):
    (forward,) = client.forwards().forwards
    return forward


def drained(client):
    client.wait_until_final()
    return eventually(lambda: not (forward := state(client)).waiting and forward)


def test_only_own_final_statements_go_and_a_restart_loses_none(network, client, lrs):
    node, venue = network["school"], network["venue"].client()
    post(venue, statement("shared"))
    client.claim(venue.invite("shared@example.org").code, "Sam")
    eventually(lambda: client.records("Sam").records)
    taken = accepting(lrs)
    command("langedu", "forward", "add", lrs.url, node=node, env=ENVIRONMENT)
    post(client, statement())
    drained(client)

    network.stop("venue")
    (waiting,) = post(client, statement())
    assert (state(client).waiting, waiting in taken) == (0, False)
    lrs.answer = lambda _: reply(503)
    network.start("venue")
    assert "503" in eventually(lambda: state(client).problem)
    network.stop("school", kill=True)
    later = accepting(lrs)
    network.start("school")
    assert drained(client).problem is None
    assert later == [waiting]
    assert taken + later == [each["id"] for each in all_statements(client, ascending="true")]
    assert not traces(node.log.parent, [LOGIN[1].encode(), AUTHORIZATION[6:].encode()])

    command("langedu", "forward", "remove", f"{lrs.url}/statements", node=node)
    assert command_json("langedu", "forward", "list", node=node) == {"forwards": []}
    assert lrs.url in client.erase("ana@example.org").forwarded_to


def test_a_refused_statement_is_counted_and_holds_up_no_other(client, lrs):
    ids = post(client, [statement("cy") for _ in range(9)])
    statuses = {ids[2]: 400, ids[5]: 500, ids[6]: 500}
    taken = accepting(lrs, lambda each: statuses.get(each["id"]))
    client.add_forward(lrs.url, *LOGIN)
    forward = drained(client)
    assert set(ids) - set(taken) == set(statuses)
    assert (forward.refused, forward.last_refusal) == (3, f"statement {ids[6]} got status 500")
    taken = accepting(lrs)
    client.add_forward(lrs.url, *LOGIN, resend=True)
    assert drained(client).refused == 0
    assert set(ids) <= set(taken)


@pytest.mark.parametrize("status", [307, 401, 500])
def test_a_store_that_fails_altogether_loses_nothing(client, lrs, status):
    ids = post(client, [statement("di"), statement("di")])
    lrs.answer = lambda _: reply(status, Location="/elsewhere")
    client.add_forward(lrs.url, *LOGIN)
    assert str(status) in eventually(lambda: state(client).problem)
    taken = accepting(lrs)
    assert drained(client).refused == 0
    assert set(ids) <= set(taken)
    assert {request.path for request in lrs.requests} == {"/xapi/statements"}


def test_a_real_store_gets_attachments_and_takes_a_resend(client, solo):
    sha2 = hashlib.sha256(b"an essay").hexdigest()
    attachment = {"usageType": "https://example.org/essay", "display": {"en": "Essay"}}
    attachment |= {"contentType": "text/plain", "length": 8, "sha2": sha2}
    sent = statement("ed", attachments=[attachment])
    headers = {"Content-Type": "text/plain", "Content-Transfer-Encoding": "binary"}
    content_type, body = join(
        [
            Part({"Content-Type": "application/json"}, json.dumps(sent).encode()),
            Part(headers | {"X-Experience-API-Hash": sha2}, b"an essay"),
        ]
    )
    kind = {"Content-Type": content_type}
    client.http.post("/xapi/statements", content=body, headers=kind).raise_for_status()
    for _ in range(2):
        client.add_forward(f"{solo.url}/xapi", solo.username, solo.password, resend=True)
        assert drained(client).refused == 0
    there = solo.client()
    assert [s["id"] for s in all_statements(there)] == [s["id"] for s in all_statements(client)]
    query = {"statementId": sent["id"], "attachments": "true"}
    assert b"an essay" in there.http.get("/xapi/statements", params=query).content


def test_a_url_may_not_hold_the_password(client, lrs):
    with pytest.raises(InvalidError, match="no username") as refusal:
        client.add_forward(lrs.url.replace("//", "//key:hidden@"), *LOGIN)
    assert "hidden" not in str(refusal.value)
