"""Timing one record at a time, from sending it until its node says that it is final."""

import math
import random
import time
import uuid
from statistics import median

from langedu.sdk.client import Client

POLL_SECONDS = 0.005
PATIENCE_SECONDS = 300


def record(client: Client, mail: str) -> str:
    statement = {
        "id": str(uuid.uuid4()),
        "actor": {"mbox": f"mailto:{mail}"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/completed"},
        "object": {"id": "https://course.example.org/lesson"},
    }
    client.http.post("/xapi/statements", json=statement).raise_for_status()
    return statement["id"]


def timed_record(client: Client, mail: str) -> tuple[str, float]:
    """The record's id and its seconds. An uneven rest keeps it out of step with any timer."""
    time.sleep(random.uniform(0.1, 0.3))
    start = time.perf_counter()
    record_id = record(client, mail)
    while (status := client.status()).pending:
        if time.perf_counter() - start > PATIENCE_SECONDS:
            raise TimeoutError(f"a record did not become final: {status}")
        time.sleep(POLL_SECONDS)
    return record_id, time.perf_counter() - start


def summary(seconds: list[float]) -> dict[str, int]:
    ordered = sorted(seconds)
    return {
        "records": len(ordered),
        "median_ms": round(1000 * median(ordered)),
        "p99_ms": round(1000 * ordered[math.ceil(0.99 * len(ordered)) - 1]),
        "max_ms": round(1000 * ordered[-1]),
    }
