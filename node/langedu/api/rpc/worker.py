"""The process that runs calls and estimates.

State nodes never change, so each is read by itself and no read transaction stays open.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec

from langedu.errors import LangEduError
from langedu.evm.machine import Machine, Moment, RevertedError
from langedu.evm.transactions import AccessList
from langedu.ledger.spec import ChainSpec
from langedu.runtime.helper import serve
from langedu.store.blocks import Blocks, ContractState
from langedu.store.database import Database


class Setup(msgspec.Struct):
    database: str
    spec: ChainSpec


class Job(msgspec.Struct):
    root: bytes
    moment: Moment
    sender: bytes
    to: bytes | None
    data: bytes
    gas: int | None
    access_list: AccessList
    estimate: bool


class Result(msgspec.Struct):
    output: bytes = b""
    gas: int = 0
    reverted: bool = False
    refusal: str | None = None
    """Why the call did not run to its end, other than by reverting."""


def perform(machine: Machine, job: Job) -> Result:
    message = (job.root, job.moment, job.sender, job.to, job.data)
    try:
        if job.estimate:
            return Result(gas=machine.estimate_gas(*message, job.access_list))
        return Result(machine.call(*message, job.gas))
    except LangEduError as error:
        if isinstance(error, RevertedError) and not error.halted:
            return Result(error.data, reverted=True)
        return Result(refusal=str(error))


def _set_up(encoded: bytes) -> Callable[[bytes], bytes]:
    setup = msgspec.json.decode(encoded, type=Setup)
    db = Database(Path(setup.database), read_only=True)
    machine = Machine(setup.spec, ContractState(db, Blocks(db)))
    return lambda job: msgspec.json.encode(perform(machine, msgspec.json.decode(job, type=Job)))


if __name__ == "__main__":
    serve(_set_up)
