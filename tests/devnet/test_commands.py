"""`langedu-devnet`, as its user runs it."""

import json
import shlex
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from langedu.ledger.members import Role
from langedu.runtime.home import Home
from langedu.sdk.client import Client
from langedu_devnet.network import Devnet
from tests.harness import all_statements, command, command_json, ports, post, statement


class Folder:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments, **options):
        return command("langedu-devnet", *arguments, "--dir", self.path, **options)

    def json(self, *arguments):
        return command_json("langedu-devnet", *arguments, "--dir", self.path)

    def refusal(self, *arguments):
        return self.run(*arguments, ok=False).stderr

    def nodes(self):
        return json.loads((self.path / "devnet.json").read_text())["nodes"]

    def client(self):
        return Client(*map(self.nodes()[0].get, ("url", "username", "password")))

    def ids(self):
        return [each["id"] for each in all_statements(self.client())]


@pytest.fixture
def folder(tmp_path):
    yield Folder(tmp_path / "a devnet")
    for file in tmp_path.rglob("devnet.json"):
        devnet = Devnet(file.parent)
        devnet.stop(*(node.name for node in devnet.nodes), kill=True)


def test_a_devnet_from_up_to_down(folder):
    base = ports(6)[0]
    up = folder.json("up", "--nodes", "school,school,family", "--base-port", base)["nodes"]
    assert [(node["validator"], node["peers"]) for node in up] == [(True, 2)] * 3
    nodes = folder.nodes()
    assert [(node["name"], node["role"], node["url"]) for node in nodes] == [
        ("school", "school", f"http://127.0.0.1:{base}"),
        ("school2", "school", f"http://127.0.0.1:{base + 2}"),
        ("family", "family", f"http://127.0.0.1:{base + 4}"),
    ]
    for node in nodes:
        assert list(node) == ["name", "role", "home", "pid", "url", "username", "password"]
        assert node["home"] in psutil.Process(node["pid"]).cmdline()
    assert len({node["password"] for node in nodes}) == 3
    assert (folder.path / "devnet.json").stat().st_mode & 0o077 == 0

    lines = folder.run("env", "school2").stdout.splitlines()
    variables = dict(shlex.split(line)[1].split("=", 1) for line in lines)
    assert variables["LANGEDU_URL"] == nodes[1]["url"]
    assert command_json("langedu", "blocks", env=variables).keys() == {"blocks"}

    assert "langedu-devnet down" in folder.refusal("up", "--nodes", "venue")
    assert "choose from school, school2, family" in folder.refusal("stop", "venue")
    with ThreadPoolExecutor() as pool:
        list(pool.map(folder.run, ["stop"] * 2, ["school2", "family"]))
        assert folder.run("status").stdout.count("stopped") == 2
        post(folder.client(), [statement()])
        list(pool.map(folder.run, ["start"] * 2, ["school2", "family"]))
    assert len(Devnet(folder.path).settle()) == 3
    states = folder.json("status")["nodes"]
    assert len({(node["height"], node["header_hash"]) for node in states}) == 1
    assert states[0]["entries"] > 0

    assert folder.json("down") == {"stopped": ["school", "school2", "family"]}
    assert not any(node["pid"] for node in folder.nodes())
    assert not any(Home(Path(node["home"])).is_running() for node in nodes)


def test_up_keeps_the_data_whether_it_starts_the_devnet_again_or_makes_another(folder):
    folder.run("up", "--nodes", "school")
    kept, (school,) = post(folder.client(), [statement()]), folder.nodes()
    folder.run("up", "--nodes", "school")
    assert folder.nodes() == [school]

    copy = Folder(folder.path.with_name("copy"))
    shutil.copytree(folder.path, copy.path)
    assert copy.json("down") == {"stopped": []}

    folder.run("down")
    port = int(school["url"].rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)):
        assert str(port) in folder.refusal("up")
        assert "is not free" in folder.refusal("up", "--nodes", "venue", "--base-port", port)
    folder.run("up")
    assert folder.ids() == kept
    folder.run("down")

    earlier = Folder(folder.path / "earlier-1")
    assert str(earlier.path) in folder.run("up", "--nodes", "venue").stderr
    assert ([node["name"] for node in folder.nodes()], folder.ids()) == (["venue"], [])
    earlier.run("up")
    assert earlier.ids() == kept


def test_the_town_has_every_role(folder):
    nodes = folder.json("up", "--spec", "town")["nodes"]
    assert {node["role"] for node in folder.nodes()} == set(Role)
    assert [node["validator"] for node in nodes] == [True] * 4 + [False] * 4
    post(Devnet(folder.path)["travel"].client(), [statement()])
    assert all(status.entries for status in Devnet(folder.path).settle().values())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("status",), "run `langedu-devnet up`"),
        (("up", "--nodes", "school,zoo"), "'zoo' is not a role"),
        (("up", "--spec", "city"), "devnet, solo, town"),
        (("up", "--base-port", "70000"), "choose another --base-port"),
        (("demo", "--records", "absent.csv"), "absent.csv"),
        (("demo", "--catalogue", "absent.csv"), "go with --records"),
        (("chaos", "--seconds", "1", "--kills", "1"), "not both"),
    ],
)
def test_a_refusal_says_what_to_do_and_leaves_nothing(folder, arguments, words):
    assert words in folder.refusal(*arguments)
    assert not folder.path.exists()


def test_the_demo_tells_its_story_and_leaves_nothing(tmp_path):
    told = command("langedu-devnet", "demo", env={"TMPDIR": str(tmp_path)}).stdout
    table = told.split("HEADER HASH\n")[1].split("\n\n")[0]
    names, *_, hashes = zip(*map(str.split, table.splitlines()), strict=True)
    assert (names, len(set(hashes))) == (("school", "family", "venue", "community"), 1)
    assert "What L17 might learn next" in told
    assert told.count("sees nothing") == 3
    assert not list(tmp_path.rglob("devnet.json"))
    commands = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
    assert not [words for words in commands if str(tmp_path) in " ".join(words)]


def test_the_demo_takes_a_users_records_and_catalogue(folder, tmp_path):
    records, catalogue = tmp_path / "marks.csv", tmp_path / "resources.csv"
    rows = [f"P{pupil},{lesson}" for pupil in range(8) for lesson in range(1, 2 + pupil % 4)]
    records.write_text("\n".join(["learner,resource", *rows, "P9,"]))
    catalogue.write_text("\n".join(["resource,title", *(f"{n},Verbs {n}" for n in range(1, 5))]))
    folder.run("up", "--nodes", "school")
    result = folder.json("demo", "--records", records, "--catalogue", catalogue, "--learner", "P0")
    assert (result["imported"]["stored"], result["imported"]["rejected"]) == (len(rows), 1)
    assert {each["title"][:5] for each in result["recommendations"]} == {"Verbs"}
    assert all(each["reason"] for each in result["recommendations"])
    assert len(folder.ids()) == len(rows)
