"""Real node processes and real commands, for tests."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from langedu.runtime.founding import read_spec
from langedu_devnet.network import Devnet, founders_of, free_ports

FOUR = "school,family,venue,community"


def ports(count):
    """Free ports from a range that no other test worker draws on."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 8
    return free_ports(count, range(10_000 + 2_500 * worker, 12_500 + 2_500 * worker))


@contextmanager
def running(folder, nodes=FOUR, *, start=True, **spec_changes):
    """A devnet. It fails the test if a node logs a traceback."""
    template = replace(read_spec("devnet"), members=tuple(founders_of(nodes.split(","))))
    template = replace(template, **spec_changes)
    devnet = Devnet.create(folder, template, ports(2 * len(template.members))[0])
    try:
        if start:
            devnet.up()
        yield devnet
    finally:
        devnet.stop(*(node.name for node in devnet.nodes), kill=True)
    for log in Path(folder).glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def command(*arguments, node=None, ok=True, stdin="", env=None):
    """Run an installed command, pointed at a devnet's node if one is given."""
    program, *rest = map(str, arguments)
    variables = os.environ | (node.client().environment() if node else {}) | (env or {})
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *rest],
        env=variables,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def command_json(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)


def eventually(condition, seconds=90):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def statement(learner="ana", resource="lesson-1", verb="completed", **more):
    return {
        "id": str(uuid.uuid4()),
        "actor": {"mbox": f"mailto:{learner}@example.org"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": f"https://example.org/{resource}"},
        **more,
    }


def post(client, statements):
    """Store statements through xAPI, and return their ids."""
    response = client.http.post("/xapi/statements", json=statements)
    assert response.status_code == 200, response.text
    return response.json()


def all_statements(client, **filters):
    found, response = [], client.http.get("/xapi/statements", params=filters)
    while True:
        assert response.status_code == 200, response.text
        page = response.json()
        found += page["statements"]
        if not page["more"]:
            return found
        response = client.http.get(page["more"])


def verify(node):
    return command_json("langedu-node", "verify", "--home", node.home)


def traces(folder, needles):
    """Each (file, needle) where the bytes occur in a file under the folder."""
    files = {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    return [(path, needle) for path, data in files.items() for needle in needles if needle in data]
