from urllib.parse import unquote

import pytest

from langedu.errors import InvalidError, TooLargeError, UnauthenticatedError, UnavailableError
from langedu.sdk import pulling
from langedu.sdk.pulling import OtherStore
from tests.harness import all_statements, command, command_json, post, running, statement
from tests.transfer.stand_in import ENVIRONMENT, LOGIN, reply, serving


def page(*days, more=""):
    statements = [statement(stored=f"2024-03-{day:02}T12:00:00Z") for day in days]
    return reply(200, {"statements": statements, "more": more})


def scripted(lrs, *answers):
    remaining = iter(answers)
    lrs.answer = lambda _: next(remaining)


def read_all(lrs, password=LOGIN[1]):
    with OtherStore(lrs.url, LOGIN[0], password) as store:
        return [len(each) for each in store.pages()]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(pulling, "WAITS_SECONDS", (0, 0))


def test_from_a_real_store(solo, tmp_path):
    with running(tmp_path, "venue") as other:
        venue = other["venue"]
        ids = post(venue.client(), [statement(verb="moved") for _ in range(501)])
        login = dict(zip(ENVIRONMENT, (venue.username, venue.password), strict=True))
        run = ("langedu", "import", f"{venue.url}/xapi")
        assert command_json(*run, "--dry-run", node=solo, env=login)["stored"] == 501
        assert command_json(*run, node=solo, env=login)["stored"] == 501
        ids += post(venue.client(), statement(verb="moved"))
        assert command_json(*run, node=solo, env=login)["stored"] == 1
    verb = statement(verb="moved")["verb"]["id"]
    assert [s["id"] for s in all_statements(solo.client(), verb=verb, ascending="true")] == ids


@pytest.mark.parametrize(("days", "since"), [((1, 2), "2024-03-02T11:59:00.000Z"), ((2, 1), "")])
def test_it_resumes_unless_the_store_ignores_the_order(solo, lrs, days, since):
    run = ("langedu", "import", lrs.url)
    scripted(lrs, page(*days, more="/xapi/more/1"), reply(404), page(3))
    assert "2 were stored first" in command(*run, node=solo, env=ENVIRONMENT, ok=False).stderr
    assert command_json(*run, node=solo, env=ENVIRONMENT)["stored"] == 1
    assert unquote(lrs.requests[-1].path).partition("since=")[2] == since


def test_the_login_is_asked_for(solo, lrs):
    assert "LANGEDU_LRS_" in command("langedu", "import", lrs.url, node=solo, ok=False).stderr
    with pytest.raises(UnauthenticatedError):
        read_all(lrs, "wrong")


def test_passing_failures_redirects_and_a_store_that_speaks_only_2_0(lrs):
    moved = reply(302, Location="/new")
    scripted(lrs, reply(503), reply(400), moved, page(1, 2, more="?page=2"), reply(429), page(3))
    assert read_all(lrs) == [2, 1]
    assert lrs.requests[-1].headers["X-Experience-API-Version"] == "2.0.0"


def test_no_other_origin_is_contacted(lrs):
    with serving() as other:
        for answer in (page(1, more=other.url), reply(307, Location=other.url[5:])):
            scripted(lrs, answer)
            with pytest.raises(InvalidError, match="not followed"):
                read_all(lrs)
        assert not other.requests


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (page(1, more="/again"), InvalidError, "circle"),
        (reply(302, Location="/again"), InvalidError, "without end"),
        (reply(200, "<html>"), InvalidError, "xAPI endpoint"),
        (reply(500), UnavailableError, "again later"),
        (page(*range(1, 29)), TooLargeError, "over 2,000 bytes"),
    ],
)
def test_a_store_that_misbehaves(lrs, monkeypatch, answer, error, words):
    monkeypatch.setattr(pulling, "PAGE_BYTES", 2_000)
    lrs.answer = lambda _: answer
    with pytest.raises(error, match=words):
        read_all(lrs)
