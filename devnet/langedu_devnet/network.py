"""A devnet: a folder of node homes, and the processes that run them."""

import itertools
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import msgspec
import psutil
from filelock import FileLock
from httpx import Timeout

from langedu.errors import (
    ConflictError,
    InvalidError,
    LangEduError,
    NotFoundError,
    UnavailableError,
)
from langedu.ledger.members import Role
from langedu.ledger.spec import ChainSpec, Founder
from langedu.runtime.home import Config, Home
from langedu.sdk.client import Client
from langedu.sdk.models import Status
from langedu.store.files import write_durably

READY_SECONDS = 120
STOP_SECONDS = 15
STATUS_SECONDS = 10
_POLL_SECONDS = 0.05
# Below the ports that systems give to outgoing connections, which could take a stopped node's.
_PORTS = range(10_000, 32_000)


class NodeInfo(msgspec.Struct):
    name: str
    role: str
    home: str
    pid: int | None
    url: str
    username: str
    password: str

    @classmethod
    def of(cls, home: Home) -> Self:
        member, login, url = home.member(), home.operator(), home.config().url
        return cls(
            member.name, member.role, str(home.path), None, url, login.username, login.password
        )

    def client(self) -> Client:
        return Client(self.url, self.username, self.password)

    def status(self) -> Status:
        """Gives up soon on a node that is frozen."""
        with self.client() as client:
            client.http.timeout = Timeout(STATUS_SECONDS)
            return client.status()

    @property
    def log(self) -> Path:
        return Path(self.home).with_name(f"{self.name}.log")

    def process(self) -> psutil.Process | None:
        """The node's process, and never a stranger's that has been given its id since."""
        with suppress(psutil.Error):
            if self.pid and (process := psutil.Process(self.pid)).cmdline()[-2:] == [
                "--home",
                self.home,
            ]:
                return process
        return None


class _Description(msgspec.Struct):
    nodes: list[NodeInfo]
    version: Literal[1] = 1


def founders_of(roles: Iterable[str]) -> list[Founder]:
    """A validator for each role, named after it: school, school2, ..."""
    founders, seen = [], Counter[Role]()
    for written in roles:
        try:
            role = Role("-".join(written.lower().replace("_", " ").split()))
        except ValueError:
            raise InvalidError(
                f"{written!r} is not a role: choose from {', '.join(Role)}"
            ) from None
        seen[role] += 1
        founders.append(Founder(f"{role}{seen[role] if seen[role] > 1 else ''}", role))
    return founders


class Devnet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        if not self.exists(folder):
            raise NotFoundError(
                f"there is no devnet in {folder}: run `langedu-devnet up`, or give --dir"
            )
        self.nodes = self._load()
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    @classmethod
    def exists(cls, folder: Path) -> bool:
        return cls._file(folder).exists()

    @classmethod
    def create(cls, folder: Path, template: ChainSpec, base_port: int | None = None) -> Self:
        """Make a home for each of the template's members. Each takes two ports."""
        # It loads the EVM, which would add a second to every `status` and `stop`.
        from langedu.runtime.founding import create_home, found

        folder = folder.resolve()
        if cls.exists(folder):
            raise ConflictError(f"{folder} already holds a devnet")
        ports = iter(ports_for(template, base_port))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        homes, founders = [Home(folder / member.name) for member in template.members], []
        for home, member in zip(homes, template.members, strict=True):
            config = Config(http=f"127.0.0.1:{next(ports)}", listen=f"127.0.0.1:{next(ports)}")
            founders.append(
                create_home(home, msgspec.structs.replace(member, endpoint=config.listen), config)
            )
        spec = found(template, founders)
        for home in homes:
            home.write(spec)
        write_durably(cls._file(folder), msgspec.json.encode(_Description([])))
        devnet = cls(folder)
        for home in homes:
            devnet.adopt(home)
        return devnet

    def adopt(self, home: Home) -> NodeInfo:
        """Drive this home's node with the others."""
        self.nodes.append(node := NodeInfo.of(home))
        self._save(node)
        return node

    def set_aside(self) -> Path:
        """Move this stopped devnet into a folder within its own, where it can still be run."""
        if self.running():
            raise ConflictError(
                f"another devnet is running in {self.folder}: "
                "run `langedu-devnet down` first, or choose another --dir"
            )
        aside = next(
            p for n in itertools.count(1) if not (p := self.folder / f"earlier-{n}").exists()
        )
        aside.mkdir(mode=0o700)
        own = {node.name + ending for node in self.nodes for ending in ("", ".log", ".account.key")}
        for path in (*(self.folder / name for name in own), self._file(self.folder)):
            with suppress(FileNotFoundError):
                path.rename(aside / path.name)
        return aside

    def __getitem__(self, name: str) -> NodeInfo:
        for node in self.nodes:
            if node.name == name:
                return node
        raise NotFoundError(
            f"there is no node {name!r}: choose from {', '.join(n.name for n in self.nodes)}"
        )

    def running(self) -> list[NodeInfo]:
        return [node for node in self.nodes if node.process()]

    def up(self) -> None:
        """Start every node, and return when each is connected to all the others."""
        stopped = [node.name for node in self.nodes if not node.process()]
        try:
            self.start(*stopped)
            for node in self.nodes:
                self._await(node, peers=len(self.nodes) - 1)
        except BaseException:
            self.stop(*stopped)
            raise

    def start(self, *names: str) -> None:
        """Return when each answers over HTTP."""
        self.launch(*names)
        for name in names:
            self._await(self[name])

    def launch(self, *names: str) -> None:
        """Return as soon as each has a process."""
        for node in map(self.__getitem__, names):
            if node.process():
                continue
            with node.log.open("ab") as log:
                child = self._children[node.name] = subprocess.Popen(
                    [sys.executable, "-P", "-m", "langedu.cli", "run", "--home", node.home],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            node.pid = child.pid
            self._save(node)
            # A new process shows no command line for a moment, and a signal would miss it.
            while child.poll() is None and not node.process():
                time.sleep(_POLL_SECONDS / 50)

    def stop(self, *names: str, kill: bool = False) -> None:
        nodes = [self[name] for name in names]
        for node in nodes:
            self.signal(node.name, signal.SIGKILL if kill else signal.SIGTERM)
            self.signal(node.name, signal.SIGCONT)
        deadline = time.monotonic() + STOP_SECONDS
        for node in nodes:
            while node.process():
                if time.monotonic() > deadline:
                    self.signal(node.name, signal.SIGKILL)
                time.sleep(_POLL_SECONDS / 5)
            if child := self._children.pop(node.name, None):
                child.wait()
            node.pid = None
        self._save(*nodes)

    def down(self) -> None:
        self.stop(*(node.name for node in self.nodes))

    def signal(self, name: str, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            if process := self[name].process():
                process.send_signal(number)

    def settle(self, seconds: float = READY_SECONDS) -> dict[str, Status]:
        """Wait until the running nodes have nothing pending, and hold the same last block."""
        clients = {node.name: node.client() for node in self.running()}
        deadline = time.monotonic() + seconds
        while True:
            statuses = {name: client.status() for name, client in clients.items()}
            agreed = len({status.header_hash for status in statuses.values()}) == 1
            if agreed and not any(status.pending for status in statuses.values()):
                return statuses
            if time.monotonic() > deadline:
                raise UnavailableError(f"the nodes did not settle within {seconds} s: {statuses}")
            time.sleep(_POLL_SECONDS)

    def _await(self, node: NodeInfo, peers: int = 0) -> None:
        deadline = time.monotonic() + READY_SECONDS
        child = self._children.get(node.name)
        with node.client() as client:
            client.http.timeout = Timeout(STATUS_SECONDS)
            while time.monotonic() < deadline and (
                child.poll() is None if child else node.process()
            ):
                with suppress(LangEduError):
                    if client.status().peers >= peers:
                        return
                time.sleep(_POLL_SECONDS)
        last_words = "".join(node.log.read_text().splitlines()[-1:])
        raise UnavailableError(f"{node.name} did not get ready. {node.log} ends: {last_words}")

    def _load(self) -> list[NodeInfo]:
        file = self._file(self.folder)
        try:
            nodes = msgspec.json.decode(file.read_bytes(), type=_Description).nodes
        except msgspec.DecodeError as error:
            raise InvalidError(f"{file} is not a devnet's: {error}") from error
        for node in nodes:
            # A devnet that was moved or copied drives the homes beside it, not the original's.
            if (beside := self.folder / Path(node.home).name).is_dir():
                node.home = str(beside)
        return nodes

    def _save(self, *changed: NodeInfo) -> None:
        """Write these nodes only, since another command may be starting a different one."""
        with FileLock(self.folder / "devnet.lock", mode=0o600):
            nodes = {node.name: node for node in (*self._load(), *changed)}
            description = msgspec.json.encode(_Description(list(nodes.values())))
            write_durably(self._file(self.folder), msgspec.json.format(description))

    @staticmethod
    def _file(folder: Path) -> Path:
        return folder / "devnet.json"


def ports_for(template: ChainSpec, base_port: int | None) -> Sequence[int]:
    needed = 2 * len(template.members)
    return _ports_from(base_port, needed) if base_port else free_ports(needed)


def free_ports(count: int, among: range = _PORTS) -> Sequence[int]:
    for _ in range(100):
        with suppress(UnavailableError):
            return _ports_from(secrets.choice(among[:-count]), count)
    raise UnavailableError("found no free ports: give --base-port")


def _ports_from(first: int, count: int) -> range:
    for port in (ports := range(first, first + count)):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except (OSError, OverflowError) as error:
            raise UnavailableError(
                f"port {port} is not free: choose another --base-port"
            ) from error
    return ports
