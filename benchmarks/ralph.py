"""Ralph on MongoDB, set up to do its best, for benchmarks to compare with."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
import venv
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from langedu.errors import NotFoundError, UnavailableError

RALPH_PACKAGES = ("ralph-malph[lrs,cli,backend-mongo]==5.1.0", "requests")
MONGO_PACKAGE = "mongodb=8"
HOST = "127.0.0.1"
USERNAME = "benchmark"
DATABASE = "lrs"
COLLECTION = "statements"
START_SECONDS = 120
STOP_SECONDS = 30

# Ralph makes no index itself. It checks ids on every write, and sorts every query by these two.
ORDER = ["_source.timestamp", "_id"]
INDEXES = [
    ["_source.id"],
    ORDER,
    ["_source.actor.account.name", "_source.actor.account.homePage", *ORDER],
    ["_source.object.id", *ORDER],
]

# These run in Ralph's environment, which has pymongo and bcrypt.
CREATE_INDEXES = """
import json, sys, pymongo
uri, database, collection, indexes = json.load(sys.stdin)
for fields in indexes:
    pymongo.MongoClient(uri)[database][collection].create_index(fields)
"""
HASH_PASSWORD = """
import json, sys, bcrypt
print(bcrypt.hashpw(json.load(sys.stdin).encode(), bcrypt.gensalt()).decode())
"""


@dataclass(frozen=True)
class Ralph:
    url: str
    """The xAPI base: statements are at `{url}/statements`."""
    username: str
    password: str
    pids: tuple[int, ...]
    """MongoDB, the web server and its workers."""


def install(folder: Path) -> None:
    """Put Ralph in `folder/ralph` and MongoDB in `folder/mongo`, unless they are there."""
    if not (folder / "mongo/bin/mongod").exists():
        if shutil.which("micromamba") is None:
            raise NotFoundError("MongoDB comes from conda-forge: install micromamba first")
        create = ["micromamba", "create", "--yes", "--prefix", str(folder.resolve() / "mongo")]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, MONGO_PACKAGE], check=True)
    if not (folder / "ralph/bin/ralph").exists():
        venv.create(folder / "ralph", with_pip=True)
        subprocess.run([folder / "ralph/bin/pip", "install", *RALPH_PACKAGES], check=True)


@contextmanager
def running(folder: Path, workers: int = 2) -> Iterator[Ralph]:
    """An empty Ralph from `install(folder)`. Give it one worker for each core."""
    python, mongod = folder.resolve() / "ralph/bin/python", folder.resolve() / "mongo/bin/mongod"
    if not (python.exists() and mongod.exists()):
        raise NotFoundError(f"Ralph and MongoDB are not in {folder}; install them there first")
    password = secrets.token_urlsafe()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
        mongo_pid, uri = stack.enter_context(_mongo(mongod, home))
        _run_script(python, CREATE_INDEXES, [uri, DATABASE, COLLECTION, INDEXES])
        _write_user(python, home / "auth.json", password)
        port = _free_port()
        command = f"-m uvicorn ralph.api:app --host {HOST} --port {port} --workers {workers}"
        tuning = "--loop uvloop --http httptools --no-access-log --timeout-keep-alive 600"
        arguments = [str(python), *command.split(), *tuning.split()]
        server = stack.enter_context(
            _server(arguments, home, _settings(home, uri), "startup complete", workers)
        )
        origin = f"http://{HOST}:{port}"
        _log_in(origin, password, workers)
        children = [child.pid for child in psutil.Process(server).children(recursive=True)]
        yield Ralph(f"{origin}/xAPI", USERNAME, password, (mongo_pid, server, *children))


@contextmanager
def _mongo(mongod: Path, home: Path) -> Iterator[tuple[int, str]]:
    port = _free_port()
    (home / "db").mkdir()
    options = f"--dbpath db --bind_ip {HOST} --port {port} --nounixsocket --slowms 60000"
    with _server([str(mongod), *options.split()], home, {}, "Waiting for connections") as pid:
        yield pid, f"mongodb://{HOST}:{port}/"


def _settings(home: Path, uri: str) -> dict[str, str]:
    return {
        "RALPH_APP_DIR": str(home),
        "RALPH_AUTH_FILE": str(home / "auth.json"),
        "RALPH_AUTH_CACHE_TTL": "86400",
        "RALPH_RUNSERVER_BACKEND": "mongo",
        "RALPH_BACKENDS__LRS__MONGO__CONNECTION_URI": uri,
        "RALPH_BACKENDS__LRS__MONGO__DEFAULT_DATABASE": DATABASE,
        "RALPH_BACKENDS__LRS__MONGO__DEFAULT_COLLECTION": COLLECTION,
    }


def _write_user(python: Path, auth_file: Path, password: str) -> None:
    user = {
        "username": USERNAME,
        "hash": _run_script(python, HASH_PASSWORD, password).strip(),
        "scopes": ["all"],
        "agent": {"mbox": "mailto:benchmark@example.org"},
    }
    auth_file.write_text(json.dumps([user]))


def _log_in(origin: str, password: str, workers: int) -> None:
    """Fill the auth caches, so that bcrypt is not measured. Any worker may take a request."""
    token = b64encode(f"{USERNAME}:{password}".encode()).decode()
    request = urllib.request.Request(f"{origin}/whoami", None, {"Authorization": f"Basic {token}"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(20 * workers):
        direct.open(request, timeout=START_SECONDS).close()


def _run_script(python: Path, script: str, argument: object) -> str:
    return subprocess.check_output([python, "-c", script], input=json.dumps(argument), text=True)


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _server(
    command: list[str], home: Path, settings: dict[str, str], ready: str, times: int = 1
) -> Iterator[int]:
    """The pid of a process that has logged `ready` that many times. It is stopped afterwards."""
    log = home / f"{Path(command[0]).name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=home, env=os.environ | settings, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while log.read_text().count(ready) < times:
            if process.poll() is not None or time.monotonic() > deadline:
                raise UnavailableError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield process.pid
    finally:
        _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    process.kill()
    process.wait()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
