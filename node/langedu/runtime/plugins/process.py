"""The node's end of one worker process."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar, cast

from langedu.errors import InvalidError
from langedu.ledger.encoding import Packed, decode
from langedu.runtime.plugins.messages import (
    LENGTH,
    MAX_REPLY_BYTES,
    Answer,
    Failure,
    PluginError,
    Ready,
    frame,
)

Reply = TypeVar("Reply", Ready, Answer)

_EXIT_SECONDS = 5.0


@dataclass(frozen=True)
class _Job:
    message: Packed
    expected: type[Ready] | type[Answer]
    seconds: float
    reply: asyncio.Future[Ready | Answer | Failure | None]


class Worker:
    """Asks one question at a time, and kills a process that is late or makes no sense."""

    def __init__(self, plugin: str) -> None:
        self._plugin = plugin
        self._jobs: asyncio.Queue[_Job | None] = asyncio.Queue()
        self._killed = False
        self._channel, their_channel = socket.socketpair()
        their_lifeline, lifeline = os.pipe()
        self._lifeline = os.fdopen(lifeline, "wb")
        with their_channel, os.fdopen(their_lifeline, "rb"):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker", str(their_lifeline)],
                stdin=their_channel.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[their_lifeline],
                env=_environment(),
                start_new_session=True,
            )
        self.task = asyncio.create_task(self._run())

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    async def ask(self, message: Packed, expected: type[Reply], seconds: float) -> Reply | None:
        """The reply, or None if the worker was killed through no fault of this question."""
        if self._killed:
            return None
        job = _Job(message, expected, seconds, asyncio.get_running_loop().create_future())
        self._jobs.put_nowait(job)
        reply = await job.reply
        if isinstance(reply, Failure):
            raise PluginError(
                f"The plugin {self._plugin} {reply.what}. Use another plugin, or tell its author."
            )
        return cast(Reply | None, reply)

    def retire(self) -> None:
        """Stop once the questions already asked are answered."""
        self._jobs.put_nowait(None)

    def kill(self) -> None:
        """Kill the process and any that it started."""
        if not self._killed and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._killed = True
        self.retire()

    def wait(self) -> None:
        """Block until the killed process has let go of its memory and files."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)

    async def _run(self) -> None:
        reader, writer = await asyncio.open_connection(sock=self._channel)
        try:
            while job := await self._jobs.get():
                if not job.reply.done():
                    reply = None if self._killed else await self._exchange(job, reader, writer)
                    if not job.reply.done():
                        job.reply.set_result(reply)
        finally:
            self.kill()
            writer.transport.abort()
            self._lifeline.close()
        await asyncio.to_thread(self.wait)

    async def _exchange(
        self, job: _Job, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> Ready | Answer | Failure | None:
        try:
            if writer.is_closing():
                raise EOFError
            writer.write(frame(job.message))
            async with asyncio.timeout(job.seconds):
                (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                if length > MAX_REPLY_BYTES:
                    what = f"sent an answer of over {MAX_REPLY_BYTES} bytes"
                else:
                    body = await reader.readexactly(length)
                    return cast(Ready | Answer | Failure, decode(body, job.expected | Failure))
        except TimeoutError:
            what = f"took longer than {job.seconds:g} seconds"
        except (EOFError, OSError):
            what = "exited, crashed or ran out of memory"
        except InvalidError:
            what = "sent an answer that cannot be read"
        if self._killed:
            return None
        self.kill()
        return Failure(what)


def _environment() -> dict[str, str]:
    """The node's environment without its credentials. Numeric libraries default to one core."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("LANGEDU_")}
    return {"OMP_NUM_THREADS": "1", **inherited}
