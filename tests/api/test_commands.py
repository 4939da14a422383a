"""What every command promises."""

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from langedu.cli import client, node
from langedu_devnet import cli as devnet
from tests.harness import command

PROGRAMS = {"langedu": client.app, "langedu-node": node.app, "langedu-devnet": devnet.app}
HEAVY = {"numpy", "eth", "eth_account", "web3", "libp2p"}


def words_of(group, *words):
    yield words, not hasattr(group, "commands")
    for name, each in getattr(group, "commands", {}).items():
        yield from words_of(each, *words, name)


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_has_help_with_an_example_and_takes_json(program):
    for words, is_command in words_of(get_command(PROGRAMS[program])):
        text = CliRunner().invoke(PROGRAMS[program], [*words, "--help"]).output
        assert " ".join((program, *words)) in text.partition("Example:")[2], words
        assert "--json" in text or not is_command, words


@pytest.mark.parametrize(
    "line",
    [
        *(f"{program} --help" for program in PROGRAMS),
        "langedu status",
        "langedu import marks.csv",
        "langedu export all.csv",
    ],
)
def test_nothing_heavy_is_imported(solo, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marks.csv").write_text("learner,resource\nL17,510\n")
    done = command(*line.split(), node=solo, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY
