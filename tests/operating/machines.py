"""A node run as its operator runs it: a home, a working folder and the real commands."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from langedu.errors import LangEduError
from langedu.runtime.founding import initialise, read_spec
from langedu.runtime.home import Config, Home
from langedu.sdk.client import Client
from tests.harness import all_statements, command, command_json, eventually, ports


class Machine:
    def __init__(self, folder, name, addresses):
        self.name, self.home, self.log = name, Home(folder / name), folder / f"{name}.log"
        self.http, self.listen = next(addresses), next(addresses)
        self.process = None

    def found_alone(self, **settings):
        spec = read_spec("solo")
        initialise(self.home, spec, spec.members[0], Config(http=self.http, **settings))
        return self

    def configure(self, **settings):
        self.home.write(replace(self.home.config(), **settings))

    def command(self, *arguments, **options):
        return command("langedu-node", *arguments, "--home", self.home.path, **options)

    def json(self, *arguments, **options):
        return command_json("langedu-node", *arguments, "--home", self.home.path, **options)

    def client(self):
        login = self.home.operator()
        return Client(self.home.config().url, login.username, login.password)

    def launch(self, *options, env=None):
        program = Path(sys.executable).with_name("langedu-node")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [program, "run", "--home", self.home.path, *options],
                stderr=log,
                env=os.environ | (env or {}),
            )

    def start(self, *options, env=None):
        self.launch(*options, env=env)
        return self.wait()

    def wait(self):
        client = self.client()

        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return status_of(client)

        eventually(answers)
        return client

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@contextmanager
def machines_in(folder):
    """Yield a way to name machines. It fails the test if one logs a traceback."""
    made, addresses = [], (f"127.0.0.1:{port}" for port in ports(10))

    def machine(name):
        made.append(Machine(folder, name, addresses))
        return made[-1]

    try:
        yield machine
    finally:
        for each in made:
            each.kill()
    for log in folder.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def status_of(client):
    """None while the node is starting."""
    with suppress(LangEduError):
        return client.status()


def has_problem(client, words):
    status = status_of(client)
    return status and any(words in problem for problem in status.problems)


def ids_on(client):
    return sorted(each["id"] for each in all_statements(client))
