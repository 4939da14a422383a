"""Partitions without root: the nodes reach each other through relays that can be cut."""

import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path

import psutil
from msgspec.structs import replace

from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import Home
from langedu_devnet.network import Devnet, free_ports

_CHUNK_BYTES = 256 * 1024
_POLL_SECONDS = 0.2


class Relays:
    def __init__(self, devnet: Devnet) -> None:
        self._devnet = devnet
        self._cut: set[frozenset[str]] = set()
        self._resets = False
        self._changed = threading.Condition()
        self._closed = False

    def cut(self, these: Collection[str], those: Collection[str], *, resets: bool = False) -> None:
        """Hold back all that passes between the two groups, or with `resets` hang up on it."""
        with self._changed:
            self._cut.update(map(frozenset, product(these, those)))
            self._resets = resets
            self._changed.notify_all()

    def heal(self) -> None:
        with self._changed:
            self._cut.clear()
            self._changed.notify_all()

    @contextmanager
    def serving(self, name: str, endpoint: str, target: str) -> Iterator[None]:
        with socket.create_server(split_endpoint(endpoint)) as server:
            server.settimeout(_POLL_SECONDS)
            thread = threading.Thread(target=self._accept, args=(server, name, target))
            thread.start()
            try:
                yield
            finally:
                self._closed = True
                self.heal()
                thread.join()

    def _accept(self, server: socket.socket, name: str, target: str) -> None:
        while not self._closed:
            with suppress(TimeoutError):
                arguments = (server.accept()[0], name, target)
                threading.Thread(target=self._relay, args=arguments, daemon=True).start()

    def _relay(self, caller: socket.socket, name: str, target: str) -> None:
        with suppress(OSError), caller, socket.create_connection(split_endpoint(target)) as called:
            if dialler := self._owner_of(caller):
                pair = frozenset((dialler, name))
                back = threading.Thread(target=self._pump, args=(called, caller, pair), daemon=True)
                back.start()
                self._pump(caller, called, pair)
                back.join()

    def _owner_of(self, caller: socket.socket) -> str | None:
        """Every node dials from 127.0.0.1 and Noise hides its key, so ask the system who it is."""
        ends = (caller.getpeername(), caller.getsockname())
        for node in self._devnet.nodes:
            with suppress(psutil.Error):
                process = node.process()
                if process and any(
                    (c.laddr, c.raddr) == ends for c in process.net_connections("tcp4")
                ):
                    return node.name
        return None

    def _pump(self, source: socket.socket, sink: socket.socket, pair: frozenset[str]) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(_CHUNK_BYTES)) and self._await_passage(pair):
                sink.sendall(data)
        self._await_passage(pair)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def _await_passage(self, pair: frozenset[str]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._resets or pair not in self._cut)
            return pair not in self._cut


@contextmanager
def relayed(devnet: Devnet) -> Iterator[Relays]:
    """Put a relay at each stopped node's endpoint, and move the node to a port behind it."""
    relays = Relays(devnet)
    with ExitStack() as stack:
        for node, port in zip(devnet.nodes, free_ports(len(devnet.nodes)), strict=True):
            home, behind = Home(Path(node.home)), f"127.0.0.1:{port}"
            config = home.config()
            stack.enter_context(relays.serving(node.name, config.listen, behind))
            stack.callback(home.write, config)
            home.write(replace(config, listen=behind))
        yield relays
