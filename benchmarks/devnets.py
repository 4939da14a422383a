"""A devnet that lasts for one measurement."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from langedu.runtime.founding import read_spec
from langedu_devnet.network import Devnet, founders_of


@contextmanager
def running(validators: int) -> Iterator[Devnet]:
    template = read_spec("devnet")
    roles = islice(cycle(member.role for member in template.members), validators)
    with TemporaryDirectory() as folder:
        devnet = Devnet.create(Path(folder), replace(template, members=tuple(founders_of(roles))))
        try:
            devnet.up()
            yield devnet
        finally:
            devnet.down()
