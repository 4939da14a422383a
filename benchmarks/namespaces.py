"""Hosts in network namespaces, joined by a slow and lossy switch that has a namespace too.

Nothing here touches the machine's own network, and no host has a route out.
"""

import ctypes
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

TOOLS = ("ip", "nft", "ping", "vde_switch", "wirefilter")
_CLONE_NEWNET = 0x40000000


@dataclass(frozen=True)
class Namespace:
    name: str

    @contextmanager
    def inside(self) -> Iterator[None]:
        """The sockets that this thread opens meanwhile, and its new processes, stay inside."""
        with Path("/proc/thread-self/ns/net").open() as outside:
            with Path("/run/netns", self.name).open() as target:
                _enter(target.fileno())
            try:
                yield
            finally:
                _enter(outside.fileno())

    def run(self, command: str, stdin: str = "") -> str:
        with self.inside():
            return subprocess.check_output(command.split(), input=stdin, text=True)

    def ip(self, *commands: str) -> None:
        self.run("ip -batch -", "\n".join(commands))


@dataclass(frozen=True)
class Host(Namespace):
    number: int

    @property
    def address(self) -> str:
        return f"10.77.0.{self.number}"

    @property
    def mac(self) -> str:
        return f"02:00:00:00:00:{self.number:02x}"

    def filter(self, *rules: str) -> None:
        """Replace what this host does to arriving packets."""
        chain = "; ".join(("type filter hook input priority 0", *(f"iif eth0 {r}" for r in rules)))
        self.run("nft -f -", f"flush ruleset\ntable ip faults {{ chain input {{ {chain}; }}; }}\n")


@contextmanager
def connected(names: Iterable[str], delay_ms: float, folder: Path) -> Iterator[dict[str, Host]]:
    """A packet takes `delay_ms` from one host to another: half on each one's link."""
    prefix = f"langedu-{os.getpid()}"
    switch = Namespace(f"{prefix}-switch")
    hosts = {name: Host(f"{prefix}-{name}", n) for n, name in enumerate(names, start=1)}
    with ExitStack() as stack:
        for each in (switch, *hosts.values()):
            subprocess.run(["ip", "netns", "add", each.name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", each.name], check=True)
        switch.ip("link add switch up type bridge")
        for host in hosts.values():
            _plug_in(host, switch, hosts.values())
            stack.enter_context(_delaying(host.number, switch, delay_ms / 2, folder))
        yield hosts


@contextmanager
def process(namespace: Namespace, log: Path, *command: object) -> Iterator[subprocess.Popen]:
    # The VDE programs end when their standard input does.
    with namespace.inside(), log.open("ab") as output:
        child = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=output, stderr=output
        )
    with child:
        try:
            yield child
        finally:
            child.kill()


def _plug_in(host: Host, switch: Namespace, everyone: Iterable[Host]) -> None:
    n = host.number
    switch.ip(
        f"link add side{n} up type bridge",
        f"link add port{n} type veth peer name eth0 address {host.mac} netns {host.name}",
        f"tuntap add near{n} mode tap",
        f"tuntap add far{n} mode tap",
        f"link set port{n} master side{n} up",
        f"link set near{n} master side{n} up",
        f"link set far{n} master switch up",
    )
    host.ip(
        "link set lo up",
        f"address add {host.address}/24 dev eth0",
        "link set eth0 up",
        *(f"neighbour add {e.address} lladdr {e.mac} dev eth0" for e in everyone if e != host),
    )


@contextmanager
def _delaying(n: int, switch: Namespace, delay_ms: float, folder: Path) -> Iterator[None]:
    """Carry frames between the two taps through wirefilter, since not every kernel has netem."""
    hub, log = folder / f"hub{n}", folder / f"link{n}.txt"
    with process(switch, log, "vde_switch", "--hub", "--tap", f"near{n}", "--sock", hub) as child:
        while not (hub / "ctl").exists():
            if child.poll() is not None:
                raise OSError(f"vde_switch failed: {log.read_text()}")
            time.sleep(0.02)
        with process(switch, log, "wirefilter", "-v", f"{hub}:tap://far{n}", "-d", delay_ms):
            yield


def _enter(descriptor: int) -> None:
    # os.setns needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")
