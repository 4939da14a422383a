"""Runs calls and estimates in a helper process."""

import msgspec

from langedu.api.rpc import worker
from langedu.api.rpc.worker import Job, Result, Setup
from langedu.errors import BusyError, InvalidError
from langedu.evm.reverts import RevertedError
from langedu.runtime.helper import Helper

MAX_WAITING = 32
JOB_SECONDS = 60.0


class Simulator:
    def __init__(self, setup: Setup) -> None:
        self._helper = Helper(worker.__name__, msgspec.json.encode(setup), JOB_SECONDS)
        self._waiting = 0

    async def run(self, job: Job) -> Result:
        if self._waiting >= MAX_WAITING:
            raise BusyError(f"{MAX_WAITING} calls are waiting to run: try again shortly")
        self._waiting += 1
        try:
            answer = await self._helper.ask(msgspec.json.encode(job))
        finally:
            self._waiting -= 1
        result = msgspec.json.decode(answer, type=Result)
        if result.reverted:
            raise RevertedError(result.output)
        if result.refusal is not None:
            raise InvalidError(result.refusal)
        return result

    async def stop(self) -> None:
        await self._helper.stop()
