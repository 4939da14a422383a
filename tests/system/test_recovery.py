"""Recovery in a network that was founded alone, where nobody else votes."""

import shutil
from pathlib import Path

import pytest

from langedu.runtime.home import Home
from tests.harness import (
    all_statements,
    command,
    eventually,
    ports,
    post,
    running,
    statement,
    verify,
)


def node_command(node, *arguments):
    return command("langedu-node", *arguments, "--home", node.home)


def problems(node):
    return " ".join(node.client().status().problems)


def joined(devnet, tmp_path, name, role):
    school, home = devnet["school"], Home(devnet.folder / name)
    node_command(school, "network-file", tmp_path / "first.toml")
    options = ("--name", name, "--role", role, "--http", f"127.0.0.1:{ports(1)[0]}")
    command(
        "langedu-node", "init", "--home", home.path, "--spec", tmp_path / "first.toml", *options
    )
    school.client().propose_admission(home.member())
    node = devnet.adopt(home)
    devnet.start(name)
    eventually(lambda: "serving" in node.log.read_text().partition("serving")[2])
    devnet.up()
    return node


def wiped(devnet, node, tmp_path):
    """Return a copy of the key file."""
    devnet.stop(node.name)
    key = shutil.copy(Path(node.home) / "node.key", tmp_path / "node.key")
    login = (Path(node.home) / "operator.toml").read_bytes()
    shutil.rmtree(node.home)
    return key, lambda: (Path(node.home) / "operator.toml").write_bytes(login)


@pytest.fixture
def alone(tmp_path):
    with running(tmp_path / "devnet", "school") as devnet:
        yield devnet


def test_a_light_node_that_joined_later_gets_its_own_records_back(alone, tmp_path):
    family = joined(alone, tmp_path, "lee", "family")
    kept = []
    for _ in range(2):
        kept += post(family.client(), statement())
        alone.settle()
    node_command(alone["school"], "network-file", tmp_path / "network.toml")
    key, keep_login = wiped(alone, family, tmp_path)
    http = family.url.removeprefix("http://")
    node_command(family, "recover", tmp_path / "network.toml", "--key", key, "--http", http)
    keep_login()
    alone.launch("lee")
    eventually(lambda: family.log.read_text().count("serving") == 4)
    alone.up()
    alone.settle()
    assert sorted(each["id"] for each in all_statements(family.client())) == sorted(kept)
    assert verify(family)["readable"] == 2


@pytest.mark.parametrize("resume_alone", [False, True])
def test_a_restored_sole_validator_does_not_fork_unless_told_to(
    alone, tmp_path, monkeypatch, resume_alone
):
    school, venue = alone["school"], joined(alone, tmp_path, "museum", "venue")
    node_command(school, "backup", tmp_path / "backup.zip")
    later = post(school.client(), statement())
    alone.settle()
    alone.stop("museum")
    key, keep_login = wiped(alone, school, tmp_path)
    node_command(school, "restore", tmp_path / "backup.zip", "--key", key)
    keep_login()
    monkeypatch.setenv("LANGEDU_NODE_RESUME_ALONE", str(resume_alone).lower())
    alone.start("school")
    later += post(school.client(), statement())
    if resume_alone:
        school.client().wait_until_final()
        alone.start("museum")
        eventually(lambda: "school holds blocks that differ" in problems(venue))
    else:
        assert "museum may hold later ones" in problems(school)
        alone.start("museum")
        alone.settle()
        assert sorted(each["id"] for each in all_statements(school.client())) == sorted(later)
        assert problems(school) == problems(venue) == ""
