"""Settings, founding and backups, where no node needs to run."""

import logging
import shutil
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from typer.testing import CliRunner

from langedu.cli.logs import _Formatter
from langedu.cli.node import app
from langedu.errors import ConflictError, InvalidError, LangEduError
from langedu.runtime import founding
from langedu.runtime.backup import back_up, restore
from langedu.runtime.home import Home
from tests.harness import traces


@pytest.fixture
def home(machine):
    return machine("school").found_alone().home


@pytest.fixture
def backup(home, tmp_path):
    (home.path / "more").mkdir()
    (home.path / "more" / "file").write_text("kept")
    back_up(home, tmp_path / "backup.zip", with_secrets=False, progress=print)
    return tmp_path / "backup.zip"


def init(folder, options):
    arguments = ["init", "--home", str(folder), *options.split()]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return Home(folder)


def test_the_environment_overrides_the_file(home, monkeypatch):
    monkeypatch.setenv("LANGEDU_NODE_OUTBOX_LIMIT", "7")
    monkeypatch.setenv("LANGEDU_NODE_BEHIND_PROXY", "true")
    assert (home.config().outbox_limit, home.config().behind_proxy) == (7, True)
    monkeypatch.setenv("LANGEDU_NODE_OUTBOX_LIMT", "7")
    with pytest.raises(InvalidError, match="LANGEDU_NODE_OUTBOX_LIMT"):
        home.config()


@pytest.mark.parametrize(
    "text, reason",
    [
        ("version = 2\nnew = 1", "has format 2"),
        ("htpp = ''", "unknown field `htpp`"),
        ("https = 'a:1'", "go together"),
        ("light = true\nlisten = 'a:1'", "cannot listen"),
        ("a = " + "[" * 5_000, "is not valid"),
    ],
    ids=["newer", "misspelt", "no certificate", "light", "nested"],
)
def test_bad_settings_say_what_is_wrong(home, text, reason):
    home.config_file.write_text(text)
    with pytest.raises(InvalidError, match=reason):
        home.config()


@pytest.mark.parametrize(
    "options, light",
    [
        ("--role family", True),
        ("--role family --full", False),
        ("--role family --validator", False),
        ("--role family --listen 127.0.0.1:1", False),
        ("--role venue", False),
        ("--role venue --light", True),
    ],
)
def test_a_family_joins_as_a_light_node(home, tmp_path, options, light):
    joined = init(tmp_path / "new", f"--name new --spec {home.spec_file} {options}")
    assert joined.config().light == light


@pytest.mark.parametrize(
    "options",
    [
        "--light",
        "--spec SPEC --light --validator",
        "--spec SPEC --light --listen 127.0.0.1:1",
        "--spec SPEC --fingerprint 1234",
        "--listen 0.0.0.0:8701",
        "--http 127.0.0.1:99999",
        "--role pirate",
    ],
)
def test_a_refused_init_leaves_nothing(home, tmp_path, options):
    with pytest.raises(LangEduError):
        init(tmp_path / "new", f"--name new {options}".replace("SPEC", str(home.spec_file)))
    assert not (tmp_path / "new").exists()


def test_a_founder_refuses_a_spec_with_its_keys_changed_and_a_second_network(home, tmp_path):
    founder, impostor = (init(tmp_path / name, "--founder") for name in "ab")
    template = founding.read_spec("solo")
    with pytest.raises(ConflictError, match="not this node's"):
        founding.join(founder, founding.found(template, [impostor.member()]))
    with pytest.raises(ConflictError, match="another network"):
        founding.join(home, founding.found(template, [home.member()]))
    with pytest.raises(InvalidError, match="once"):
        founding.found(template, [founder.member()] * 2)


def test_a_backup_is_private_and_holds_no_secret_and_no_vote(home, backup, tmp_path):
    secrets = [home.keys().node[0].encode(), home.operator().password.encode()]
    assert backup not in dict(traces(tmp_path, secrets))
    restore(new := Home(tmp_path / "new"), backup, home.keys())
    assert (new.path / "more" / "file").read_text() == "kept"
    assert not new.vote_log.exists()
    assert not any(path.stat().st_mode & 0o077 for path in (backup, new.path, *new.path.rglob("*")))


def test_a_failed_restore_leaves_nothing(home, backup, machine, tmp_path):
    cut, flipped, bomb = (tmp_path / name for name in ("cut", "flipped", "bomb"))
    cut.write_bytes(backup.read_bytes()[:-30])
    flipped.write_bytes(backup.read_bytes().replace(b"kept", b"kelp"))
    with ZipFile(shutil.copy(backup, bomb), "a", ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(10**6))
    new, strangers = Home(tmp_path / "new"), machine("other").found_alone().home.keys()
    attempts = [
        (backup, None),
        (backup, strangers),
        *((f, home.keys()) for f in (cut, flipped, bomb)),
    ]
    for file, keys in attempts:
        with pytest.raises(LangEduError):
            restore(new, file, keys)
        assert list(new.path.iterdir()) == []


def test_a_bugs_message_is_logged_only_when_asked_for():
    error = KeyError("zuleika")
    record = logging.makeLogRecord({"exc_info": (KeyError, error, None)})
    quiet, debug = (_Formatter(as_json=True, debug=each).format(record) for each in (False, True))
    assert ("KeyError" in quiet, "zuleika" in quiet, "zuleika" in debug) == (True, False, True)
