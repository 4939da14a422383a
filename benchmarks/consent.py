"""How long a grant and an erasure take on four validators, with and without other records.

    python -m benchmarks.consent --others 1000000

A grant is timed until the grantee has read every record, and an erasure until its receipt
holds all four members' confirmations. The records are made up.
"""

import argparse
import json
import os
import platform
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import msgspec

from langedu.errors import BusyError, NotFoundError
from langedu.runtime.founding import read_spec
from langedu.sdk.client import Client
from langedu_devnet.network import Devnet

BATCH = 1_000
OTHER_LEARNERS = 10_000
POLL_SECONDS = 0.01
PATIENCE_SECONDS = 600


def statement(learner: str, number: int) -> msgspec.Raw:
    made = {
        "id": str(uuid.uuid4()),
        "actor": {"mbox": f"mailto:{learner}"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": f"https://example.org/questions/{number % 997}"},
        "result": {"score": {"scaled": number % 101 / 100}},
    }
    return msgspec.Raw(msgspec.json.encode(made))


def store(client: Client, statements: Iterable[msgspec.Raw]) -> None:
    remaining = iter(statements)
    while batch := list(islice(remaining, BATCH)):
        while True:
            try:
                stored = client.import_statements(batch).stored
                break
            except BusyError:
                client.wait_until_final(PATIENCE_SECONDS)
        if stored != len(batch):
            raise RuntimeError(f"only {stored} of {len(batch)} statements were stored")


def scattered(learners: list[str], records: int, others: int) -> Iterator[msgspec.Raw]:
    """Each learner's records, spread evenly among the others as a school year spreads them."""
    for number in range(records):
        for other in range(others * number // records, others * (number + 1) // records):
            yield statement(f"other-{other % OTHER_LEARNERS}@example.org", other)
        yield from (statement(learner, number) for learner in learners)


def readable(client: Client, learner: str) -> int:
    count, start = 0, 0
    with suppress(NotFoundError):
        while True:
            page = client.records(learner, start=start)
            count += len(page.records)
            if page.next is None:
                break
            start = page.next
    return count


def wait_to_read(client: Client, learner: str, records: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while readable(client, learner) != records:
        if time.monotonic() > deadline:
            raise RuntimeError(f"{client.url} never had all of {learner}'s records")
        time.sleep(POLL_SECONDS)


def measure(others: int, records: int, runs: int) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        devnet = Devnet.create(Path(folder), read_spec("devnet"))
        try:
            devnet.up()
            return {"others": others, **time_on(devnet, others, records, runs)}
        finally:
            devnet.down()


def time_on(devnet: Devnet, others: int, records: int, runs: int) -> dict[str, object]:
    school, family, venue = (devnet[name].client() for name in ("school", "family", "venue"))
    learners = [f"child-{run}@example.org" for run in range(runs)]
    store(school, scattered(learners, records, others))
    devnet.settle(PATIENCE_SECONDS)
    seconds: dict[str, list[float]] = {"grant": [], "erase": []}
    for learner in learners:
        family.claim(school.invite(learner).code, "Child")
        wait_to_read(family, "Child", records)
        devnet.settle()

        started = time.perf_counter()
        family.grant("Child", "venue")
        wait_to_read(venue, learner, records)
        seconds["grant"].append(time.perf_counter() - started)
        devnet.settle()

        started = time.perf_counter()
        receipt = family.erase("Child")
        while receipt.awaited:
            receipt = family.erasure_receipt(receipt.height)
        seconds["erase"].append(time.perf_counter() - started)
        if any(readable(client, learner) for client in (school, family, venue)):
            raise RuntimeError(f"{learner} can still be read after the erasure")
    return {
        f"{step}_seconds": {"median": round(median(each), 3), "runs": [round(s, 3) for s in each]}
        for step, each in seconds.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--others", type=int, default=0, help="other learners' records")
    parser.add_argument("--records", type=int, default=1_000, help="of each timed learner")
    parser.add_argument("--runs", type=int, default=3, help="learners to time")
    options = parser.parse_args()
    if options.others < 0 or min(options.records, options.runs) < 1:
        parser.error("--records and --runs must be positive, and --others not negative")
    results = [measure(n, options.records, options.runs) for n in sorted({0, options.others})]
    machine = {"processor": platform.machine(), "cores": os.cpu_count()}
    print(json.dumps({"machine": machine, "records": options.records, "results": results}))


if __name__ == "__main__":
    main()
