"""docs/operating.md, followed command by command on homes that share only public files."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from langedu.runtime.home import Config
from tests.harness import command, eventually, post, statement, traces
from tests.operating.machines import has_problem, ids_on, status_of

GUIDE = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()


def follow(machine, start, *, swap=None, ok=True):
    """Run the guide's command that starts so, with this machine's names and loopback addresses."""
    line = re.search(rf"^langedu-node {re.escape(start)}.*", GUIDE, re.MULTILINE)[0]
    words = {
        "hillside": machine.name,
        "0.0.0.0:8701": machine.listen,
        "hillside.example:8701": machine.listen,
        "/mnt/usb/monday.zip": "monday.zip",
    } | (swap or {})
    arguments = [words.get(word, word) for word in shlex.split(line)]
    if arguments[1] in ("init", "recover"):
        arguments += ["--http", machine.http]
    done = command(*arguments, "--json", env={"LANGEDU_HOME": str(machine.home.path)}, ok=ok)
    return json.loads(done.stdout) if ok else done.stderr


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def is_member(client):
    return (status := status_of(client)) and status.member and not status.problems


def test_four_found_a_network_and_a_family_joins(machine):
    founders = [machine(name) for name in ("hillside", "museum", "library", "club")]
    for each in founders:
        follow(each, "init --founder")
        shutil.copy(each.home.member_file, f"{each.name}.toml")
    hillside, museum, library, club = founders
    founded = follow(hillside, "found")
    assert founded["outlook"] == "4 validator(s), 3 needed: blocks continue with 1 of them down"
    assert "fingerprint is" in follow(club, "join", ok=False)
    assert "langedu-node join" in club.command("run", ok=False).stderr
    told = {"FINGERPRINT": founded["fingerprint"]}
    for each in founders:
        follow(each, "join", swap=told)

    school = hillside.start()
    museum.start()
    first = post(school, [statement()])
    eventually(lambda: school.status().peers == 1)
    assert "2 of 4 validators reachable, 3 needed" in follow(hillside, "status")["problems"]
    assert school.http.get("/ready").status_code == 503
    library.start()
    school.wait_until_final()
    assert school.http.get("/ready").status_code == 200

    lee = machine("lee")
    follow(hillside, "network-file")
    assert follow(lee, "init --name lee", swap=told)["light"]
    family = lee.start()
    shutil.copy(lee.home.member_file, "lee.toml")
    proposal = follow(hillside, "member propose admit")["id"]
    for each in (museum, library):
        follow(each, "member vote", swap={"PROPOSAL": str(proposal)})
    eventually(lambda: is_member(family))
    second = post(family, [statement("kim")])
    family.wait_until_final()
    assert (ids_on(school), ids_on(family)) == (first, second)
    assert follow(museum, "verify")["faults"] == []
    secrets = [each.home.keys().node[0].encode() for each in (*founders, lee)]
    assert {path.name for path, _ in traces(".", secrets)} == {"node.key"}


def test_a_network_founded_alone_grows_outlives_its_founder_and_replaces_a_key(machine):
    hillside, museum, lee = machine("school"), machine("museum"), machine("lee")
    hillside.command("init", "--http", hillside.http)
    hillside.configure(listen=hillside.listen)
    school = hillside.start()
    follow(hillside, "member endpoint")
    follow(hillside, "network-file")
    joining = ("--spec", "network.toml", "--http", museum.http, "--listen", museum.listen)
    assert "choose another --name" in museum.command("init", *joining, ok=False).stderr
    museum.command("init", "--name", "museum", "--role", "venue", "--validator", *joining)
    venue = museum.start()
    school.propose_admission(museum.home.member())
    eventually(lambda: is_member(venue))
    school.vote(venue.propose_removal("school").id)
    eventually(lambda: len(venue.members().members) == 1)
    hillside.stop()

    follow(museum, "network-file")
    lee.command("init", "--name", "lee", "--spec", "network.toml", "--http", lee.http)
    family = lee.start()
    venue.propose_admission(lee.home.member())
    eventually(lambda: is_member(family))
    kept = post(family, [statement()])
    family.wait_until_final()

    follow(lee, "member new-key")
    shutil.copy(lee.home.member_file, "lee.toml")
    follow(museum, "member propose keys")
    lee.stop()
    family = lee.start()
    eventually(lambda: is_member(family))
    kept += post(family, [statement()])
    family.wait_until_final()
    assert ids_on(family) == sorted(kept)

    follow(museum, "network-file")
    shutil.copy(lee.home.key_file, "node.key")
    lee.kill()
    shutil.rmtree(lee.home.path)
    follow(lee, "recover")
    family = lee.start()
    eventually(lambda: is_member(family) and ids_on(family) == sorted(kept))
    museum.stop()
    eventually(lambda: has_problem(family, "0 of 1 validators reachable, 1 needed"))


def test_a_lone_node_is_backed_up_and_restored(machine):
    old, new = machine("old").found_alone(), machine("new")
    client = old.start()
    kept = post(client, [statement()])
    follow(old, "backup")
    old.kill()
    shutil.copy(old.home.key_file, "node.key")
    assert "already holds a node" in follow(old, "restore", ok=False)
    follow(new, "restore")
    client = new.start()
    kept += post(client, [statement()])
    client.wait_until_final()
    assert ids_on(client) == sorted(kept)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(machine):
    unit = machine("a home").found_alone().command("service").stdout
    Path("langedu.service").write_text(unit)
    done = subprocess.run(
        ["systemd-analyze", "verify", "./langedu.service"], capture_output=True, text=True
    )
    assert (done.returncode, "langedu.service" in done.stderr) == (0, False), done.stderr


def test_the_guide_lists_every_setting():
    assert {n for n in Config.__struct_fields__ if f"`{n}`" not in GUIDE} == {"version"}
