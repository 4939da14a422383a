"""A process that does CPU-bound work for the node, which a thread would do under the node's GIL."""

import asyncio
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from langedu.errors import UnavailableError


class Helper:
    """The node's end. The process starts with the first request, and ends with the node.

    `module` is run as a program that calls `serve`. Only bytes cross, never pickles.
    """

    def __init__(self, module: str, setup: bytes, seconds: float) -> None:
        self._module = module
        self._setup = setup
        self._seconds = seconds
        # The thread keeps the process fed while the event loop is busy.
        self._courier = ThreadPoolExecutor(1)
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    async def ask(self, *request: bytes) -> bytes:
        return await asyncio.wrap_future(self._courier.submit(self._exchange, request))

    async def stop(self) -> None:
        self._courier.shutdown(wait=False, cancel_futures=True)
        if running := self._running:
            running[0].kill()
        await asyncio.to_thread(self._courier.shutdown)
        self._end()

    def _exchange(self, request: tuple[bytes, ...]) -> bytes:
        with suppress(OSError, EOFError):
            if self._running is None or self._running[0].poll() is not None:
                self._end()
                self._running = self._start()
            _, pipe = self._running
            for part in request:
                pipe.send_bytes(part)
            if pipe.poll(self._seconds):
                return pipe.recv_bytes()
        self._end()
        raise UnavailableError(
            f"a helper process ended, or took over {self._seconds:.0f} s: try again"
        )

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        ours.send_bytes(self._setup)
        return process, ours

    def _end(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.wait()
            pipe.close()


def serve(set_up: Callable[[bytes], Callable[..., bytes]], parts: int = 1) -> None:
    """The helper's end: answer requests of so many parts until the node goes."""
    with Connection(sys.stdin.fileno()) as pipe, suppress(EOFError):
        answer = set_up(pipe.recv_bytes())
        while True:
            pipe.send_bytes(answer(*(pipe.recv_bytes() for _ in range(parts))))
