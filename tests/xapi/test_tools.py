import httpx
import pytest

from langedu.errors import ConflictError, InvalidError
from tests.harness import command, command_json, statement, traces
from tests.xapi.helpers import agent, find, ids, iri, ok, pages, send


def test_add_list_and_remove_take_effect_at_once(lrs, name):
    home = ("--home", lrs.home)
    made = command_json("langedu-node", "client", "add", name, *home)

    def write(password):
        return httpx.post(
            f"{lrs.url}/xapi/statements",
            json=statement(),
            auth=(made["username"], password),
            headers={"X-Experience-API-Version": "1.0.3"},
        )

    assert made["scopes"] == ["statements/write"]
    ok(write(made["password"]))
    ok(write("wrong"), 401)
    listed = command("langedu-node", "client", "list", *home).stdout
    assert made["username"] in listed
    assert made["password"] not in listed
    assert not traces(lrs.home, [made["password"].encode()])
    command("langedu-node", "client", "remove", name, *home)
    ok(write(made["password"]), 401)


def test_names_are_plain_and_unique(operator, name):
    operator.add_tool(name)
    with pytest.raises(ConflictError):
        operator.add_tool(name)
    for bad in ("", "a:b", "a\n", "A"):
        with pytest.raises(InvalidError):
            operator.add_tool(bad)


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        ("statements/write", "write"),
        ("statements/read/mine", "read activity person"),
        ("statements/read", "read activity person"),
        ("state", "get-state set-state"),
        ("profile", "get-profile set-profile person"),
        ("define", ""),
        ("all/read", "read activity person get-state get-profile"),
        ("all", "write read activity person get-state set-state get-profile set-profile"),
    ],
)
def test_each_scope_allows_only_its_own(lrs, connect, name, scope, allowed):
    tool, activity, person = connect(scope), {"activityId": iri(name)}, {"agent": agent(name)}
    answers = {
        "write": tool.post("/statements", json=statement()),
        "read": tool.get("/statements", params=person),
        "activity": tool.get("/activities", params=activity),
        "person": tool.get("/agents", params=person),
        "get-state": tool.get("/activities/state", params=activity | person),
        "set-state": tool.delete("/activities/state", params=activity | person),
        "get-profile": tool.get("/agents/profile", params=person),
        "set-profile": tool.post("/agents/profile", params=person | {"profileId": "a"}, json={}),
        "api": tool.get(f"{lrs.url}/api/tools"),
    }
    assert {each for each in answers if answers[each].is_success} == set(allowed.split())
    assert {each.status_code for each in answers.values() if not each.is_success} == {403}


def test_read_mine_shows_no_sign_of_other_tools_statements(connect, tool, name):
    mine = connect("statements/write", "statements/read/mine")
    theirs = [statement(name, name) for _ in range(600)]
    theirs[-1]["object"]["definition"] = {"name": {"en": "Theirs"}}
    send(tool, theirs[:1])
    own = send(mine, statement(name, name))
    send(tool, theirs[1:])
    assert [ids(page) for page in pages(mine, agent=agent(name), limit=1)] == [own]
    assert ids(find(mine)) == own
    ok(mine.get("/statements", params={"statementId": theirs[0]["id"]}), 404)
    assert "Theirs" not in mine.get("/activities", params={"activityId": iri(name)}).text
    assert "Theirs" not in str(find(mine, format="canonical"))


def test_only_a_tool_with_define_changes_a_definition(connect, tool, name):
    for title, scopes in (("Kept", ["define"]), ("Ignored", [])):
        sent = statement(resource=name)
        sent["object"]["definition"] = {"name": {"en": title}}
        send(connect("statements/write", *scopes), sent)
    activity = tool.get("/activities", params={"activityId": iri(name)}).json()
    assert activity["definition"] == {"name": {"en": "Kept"}}


def test_h5p_is_repaired_only_for_a_tool_marked_so(connect, tool, name):
    sent = statement() | {"actor": {"mbox": f"{name}@example.org"}}
    sent["object"]["definition"] = {"interactionType": "compound"}
    ok(tool.post("/statements", json=sent), 400)
    send(connect("statements/write", h5p=True), sent)
    (found,) = find(tool, agent=agent(name))
    assert found["object"]["definition"] == {"interactionType": "other"}
