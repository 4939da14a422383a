"""Disks, processes and clocks that go wrong under real nodes."""

import os
import resource
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import apsw
import pytest

from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import Home
from tests.harness import command, eventually, post, running, statement, verify
from tests.operating.machines import has_problem, ids_on


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    with running(tmp_path_factory.mktemp("four")) as network:
        yield network


@pytest.fixture
def network(four):
    four.up()
    return four


def assert_it_votes_again(network, name):
    """With another validator stopped, no block can do without this one."""
    client = network[name].client()
    eventually(lambda: not client.status().problems)
    network.stop("community")
    ids = post(client, [statement("later")])
    client.wait_until_final()
    assert all(not status.problems for status in network.settle().values())
    assert "signed twice" not in "".join(node.log.read_text() for node in network.nodes)
    assert verify(network[name])["faults"] == []
    return ids


def adopt_again(network, name):
    network.nodes.remove(node := network[name])
    return network.adopt(Home(Path(node.home)))


@pytest.mark.parametrize("damage", ["torn", "corrupt"])
def test_a_damaged_vote_log_is_named_and_nothing_is_signed_until_it_is_safe(network, damage):
    post(network["venue"].client(), [statement()])
    network.settle()
    network.stop("venue", kill=True)
    votes = Home(Path(network["venue"].home)).vote_log
    if damage == "torn":
        os.truncate(f"{votes}-wal", 100)
    else:
        Path(f"{votes}-wal").unlink()
        votes.write_bytes(b"not a database" * 1000)
    for name in ("school", "family"):
        network.signal(name, signal.SIGSTOP)
    try:
        network.start("venue")
        assert has_problem(network["venue"].client(), f"the vote log was {damage}: not signing")
    finally:
        for name in ("school", "family"):
            network.signal(name, signal.SIGCONT)
    assert_it_votes_again(network, "venue")


def test_a_wiped_validator_recovers_from_its_key_file(network, tmp_path):
    home = Home(Path(network["family"].home))
    client, config = network["family"].client(), home.config()
    kept = post(client, [statement(f"child-{n % 3}") for n in range(30)])
    network.settle()
    network.stop("family", kill=True)
    key, way_in = shutil.copy(home.key_file, tmp_path), tmp_path / "network.toml"
    shutil.rmtree(home.path)
    command("langedu-node", "network-file", way_in, "--home", network["school"].home)
    addresses = ("--http", config.http, "--listen", config.listen)
    command("langedu-node", "recover", way_in, "--key", key, "--home", home.path, *addresses)
    assert not home.vote_log.exists()
    client = adopt_again(network, "family").client()
    network.start("family")
    kept += post(client, [statement("child-1")])
    kept += assert_it_votes_again(network, "family")
    assert ids_on(client) == sorted(kept)


def test_an_old_backup_repeats_nothing_and_brings_back_nothing_erased(network, tmp_path):
    home, client = Home(Path(network["school"].home)), network["school"].client()
    post(client, [statement("gone")])
    network.settle()
    backup, done, kept = tmp_path / "backup.zip", Event(), []

    def write():
        while not done.wait(0.02):
            kept.extend(post(client, [statement("kept")]))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            command("langedu-node", "backup", backup, "--with-secrets", "--home", home.path)
        finally:
            done.set()
        writer.result()
    kept += post(client, [statement("after")])
    network.settle()
    client.erase("gone@example.org")
    network.settle()
    network.stop("school", kill=True)
    shutil.rmtree(home.path)
    command("langedu-node", "restore", backup, "--home", home.path)
    assert verify(network["school"])["faults"] == []

    others = ("family", "venue", "community")
    for name in others:
        network.signal(name, signal.SIGSTOP)
    try:
        network.start("school")
        kept += post(client, [statement("kept")])
    finally:
        for name in others:
            network.signal(name, signal.SIGCONT)
    kept += assert_it_votes_again(network, "school")
    assert ids_on(client) == sorted(kept)


@pytest.mark.parametrize("hours, way", [(1, "ahead of"), (-1, "behind")])
def test_a_clock_an_hour_wrong_is_reported_and_blocks_go_on(
    network, tmp_path, monkeypatch, hours, way
):
    (tmp_path / "sitecustomize.py").write_text(
        "import time\n"
        "true_ns = time.time_ns\n"
        f"time.time_ns = lambda: true_ns() + {hours} * 3600 * 10**9\n"
        "time.time = lambda: time.time_ns() / 1e9\n"
    )
    network.stop("community")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        network.start("community")
    try:
        wrong, right = network["community"].client(), network["venue"].client()
        eventually(lambda: has_problem(wrong, f"s {way} its peers'"))
        for _ in network.nodes:
            post(wrong, [statement()])
            wrong.wait_until_final()
        assert right.status().problems == []
    finally:
        network.stop("community")


def test_a_node_too_old_for_the_blocks_stops_and_says_why(network, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from langedu.ledger import blocks\nblocks.FORMAT_VERSION -= 1\n"
    )
    network.stop("community")
    home = ("--home", network["community"].home)
    older = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert command("langedu-node", "run", *home, ok=False, env=older).returncode == os.EX_CONFIG
    assert "upgrade this node" in command("langedu-node", "status", *home, ok=False).stderr


def test_writers_that_outrun_the_chain_are_asked_to_wait(network):
    home = Home(Path(network["venue"].home))
    settings = home.config_file.read_text()
    network.stop("venue")
    home.config_file.write_text(settings.replace("250000", "100"))
    network.start("venue")
    home.config_file.write_text(settings)
    client = network["venue"].client()
    network.stop("family", "community")
    batches = ([statement() for _ in range(25)] for _ in range(6))
    answers = [client.http.post("/xapi/statements", json=each) for each in batches]
    assert [each.status_code for each in answers] == [200] * 4 + [429] * 2
    assert answers[-1].headers["Retry-After"] == "1"
    assert client.status().pending == 100
    network.start("family")
    client.wait_until_final()
    post(client, [statement()])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="prlimit is Linux's")
def test_a_full_disk_refuses_writers_and_loses_nothing(machine):
    """A limit on file size stands in for the disk. It needs no privilege, and can be lifted."""
    node = machine("school").found_alone()
    client = node.start()
    kept = post(client, [statement()])
    client.wait_until_final()
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = Path(f"{node.home.database}-wal").stat().st_size + 500_000
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (room, hard))
    for _ in range(200):
        answer = client.http.post("/xapi/statements", json=[statement() for _ in range(20)])
        if answer.status_code != 200:
            break
        kept += answer.json()
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    assert "cannot write to its disk" in answer.json()["error"]
    assert ids_on(client) == sorted(kept)

    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    kept += post(client, [statement()])
    client.wait_until_final()
    assert ids_on(client) == sorted(kept)
    report = node.json("verify")
    assert (report["faults"], report["readable"]) == ([], len(kept))


def test_a_lone_validator_restarts_and_a_second_process_is_refused(machine):
    node = machine("school").found_alone()
    assert "never been started" in node.command("status", ok=False).stderr
    kept = post(node.start(), [statement()])
    assert "a node is already running" in node.command("run", ok=False).stderr
    node.kill()
    assert "it was killed" in node.command("status", ok=False).stderr
    with socket.create_server(split_endpoint(node.http)):
        assert f"cannot serve HTTP on {node.http}" in node.command("run", ok=False).stderr
    assert "cannot serve HTTP" in node.command("status", ok=False).stderr
    with socket.create_server(split_endpoint(node.listen)):
        taken = {"LANGEDU_NODE_LISTEN": node.listen}
        assert node.listen in node.command("run", ok=False, env=taken).stderr
    client = node.start()
    kept += post(client, [statement()])
    client.wait_until_final()
    assert ids_on(client) == sorted(kept)
    node.stop()
    assert "told to stop" in node.command("status", ok=False).stderr


def test_a_newer_database_stops_the_node_for_good(machine):
    node = machine("school").found_alone()
    with closing(apsw.Connection(str(node.home.database))) as db:
        db.pragma("user_version", 99)
    assert node.command("run", ok=False).returncode == os.EX_CONFIG
    assert "has format 99" in node.command("status", ok=False).stderr
