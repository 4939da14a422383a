import json
from base64 import b64encode
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langedu.api.xapi.parameters import Parameters
from langedu.errors import InvalidError
from tests.harness import statement
from tests.xapi.helpers import agent, find, ids, iri, ok

VERSION = "X-Experience-API-Version"


@pytest.mark.parametrize(
    ("sent", "status", "answered"),
    [
        ("1.0", 200, "1.0.3"),
        ("1.0.9", 200, "1.0.3"),
        ("2.0.0", 200, "2.0.0"),
        ("", 400, "1.0.3"),
        ("0.95", 400, "1.0.3"),
        ("1.1.0", 400, "1.0.3"),
    ],
)
def test_versions(connect, sent, status, answered):
    response = connect("all").get("/statements?limit=1", headers={VERSION: sent})
    assert (response.status_code, response.headers[VERSION]) == (status, answered)


@pytest.mark.parametrize("version", ["1.0.3", "2.0.0"])
def test_a_request_with_no_version_is_refused_in_the_callers_usual_one(connect, version):
    tool = connect("all", version=version)
    ok(tool.get("/statements?limit=1"))
    del tool.headers[VERSION]
    assert ok(tool.get("/statements"), 400).headers[VERSION] == version


def test_wrong_passwords_in_forms_are_throttled_too(lrs, name):
    wrong = f"Basic {b64encode(f'tool-{name}:wrong'.encode()).decode()}"
    form = {VERSION: "1.0.3", "Authorization": wrong}
    with httpx.Client(base_url=lrs.url) as http:
        answers = [http.post("/xapi/statements?method=GET", data=form) for _ in range(12)]
    assert [answers[0].status_code, answers[-1].status_code] == [401, 429]
    assert answers[-1].headers["Access-Control-Allow-Origin"] == "*"


def test_about_needs_no_credential(lrs):
    assert httpx.get(f"{lrs.url}/xapi/about").json() == {"version": ["1.0.3", "2.0.0"]}


def test_a_person_is_what_the_request_says(tool):
    person = tool.get("/agents", params={"agent": agent("ana")}).json()
    assert person == {"objectType": "Person", "mbox": ["mailto:ana@example.org"]}


def test_browsers_are_let_in_but_never_with_a_remembered_password(lrs):
    url, origin = f"{lrs.url}/xapi/statements", {"Origin": "https://example.org"}
    preflight = ok(httpx.options(url, headers=origin), 204)
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for response in (preflight, ok(httpx.get(url, headers=origin | {VERSION: "1.0.3"}), 401)):
        assert response.headers["Access-Control-Allow-Origin"] == "*"
        assert "Access-Control-Allow-Credentials" not in response.headers


def test_a_form_writes_only_with_a_password_of_its_own(lrs, tool, name):
    url, login, sent = f"{lrs.url}/xapi/statements", (lrs.username, lrs.password), statement(name)
    form = {VERSION: "1.0.3", "statementId": sent["id"], "content": json.dumps(sent)}
    ok(httpx.post(f"{url}?method=PUT", data=form, auth=login), 401)
    ok(httpx.post(url, content=json.dumps(sent), auth=login), 400)
    assert find(tool, agent=agent(name)) == []

    form["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
    ok(httpx.post(f"{url}?method=PUT", data=form | {VERSION: "2.0.0"}), 400)
    ok(httpx.post(f"{url}?method=PUT", data=form), 204)
    found = tool.post("/statements?method=GET", data={"agent": agent(name)}).json()
    assert ids(found["statements"]) == [sent["id"]]


def test_a_form_cannot_put_a_line_break_into_a_header(tool, name):
    form = {"activityId": iri(name), "agent": agent(name), "stateId": "a", "content": "x"}
    url = "/activities/state?method=PUT"
    ok(tool.post(url, data=form | {"Content-Type": "text/plain\r\nX: y"}), 400)
    ok(tool.post(url, data=form | {"Content-Type": "text/plain"}), 204)


def test_a_form_past_the_limit_is_refused(tool):
    ok(tool.post("/statements?method=POST", data={"content": "x" * 4 * 2**20}), 413)


FRAGMENTS = [
    b"a=",
    b"agent=",
    b"&",
    b"%",
    b"%ff",
    b"%00",
    b"+",
    b"9" * 3_000,
    b"{",
    b"a:b",
    b"\xff",
]
FRAGMENTS += [b"true", b"9999-12-31T23:59:59-23:00", agent("a").encode(), b"%ed%a0%80"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4)).map(b"".join))
def test_any_query_is_read_or_refused(query):
    with suppress(InvalidError):
        given = Parameters.parse(b"a=" + query)
        given.expect(optional=given)
        for read in (given.iri, given.uuid, given.count, given.flag, lambda n: given.time(n, 0)):
            with suppress(InvalidError):
                assert isinstance(read("a"), str | int)
        assert isinstance(given.agent_or_group(), str | None)
