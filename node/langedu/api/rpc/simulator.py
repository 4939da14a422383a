"""Runs calls and estimates in a worker process, since a thread would hold the node's GIL."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import cast

import msgspec

from langedu.api.rpc import worker
from langedu.api.rpc.worker import Job, Result, Setup, line
from langedu.errors import BusyError, InvalidError, UnavailableError
from langedu.evm.reverts import RevertedError

MAX_WAITING = 32
JOB_SECONDS = 60.0
_MAX_RESULT_BYTES = 64 * 2**20


class Simulator:
    """The worker starts with the first call, so a node that serves none pays nothing."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def run(self, job: Job) -> Result:
        if self._waiting >= MAX_WAITING:
            raise BusyError(f"{MAX_WAITING} calls are waiting to run: try again shortly")
        self._waiting += 1
        try:
            async with self._turn:
                result = await self._exchange(job)
        finally:
            self._waiting -= 1
        if result.reverted:
            raise RevertedError(result.output)
        if result.refusal is not None:
            raise InvalidError(result.refusal)
        return result

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _exchange(self, job: Job) -> Result:
        request = line(job)
        try:
            if self._process is None or self._process.returncode is not None:
                self._process, request = await _start(), line(self._setup) + request
            cast(asyncio.StreamWriter, self._process.stdin).write(request)
            async with asyncio.timeout(JOB_SECONDS):
                answer = await cast(asyncio.StreamReader, self._process.stdout).readuntil()
        except BaseException as error:
            # A late answer would be taken for the next job's.
            await self.stop()
            if isinstance(error, OSError | EOFError):
                raise UnavailableError(
                    f"the process that runs calls ended, or took over {JOB_SECONDS:.0f} s: "
                    "try again"
                ) from error
            raise
        return msgspec.json.decode(answer, type=Result)


async def _start() -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", worker.__name__),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        limit=_MAX_RESULT_BYTES,
        start_new_session=True,
    )
