"""Statements to send: a real file's, again and again with new ids."""

import asyncio
import gzip
import json
import uuid
from base64 import b64encode
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

import aiohttp


def read(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def bodies(sample: list[dict], total: int, batch: int) -> Iterator[bytes]:
    """Request bodies that hold `total` statements in all."""
    fresh = ({**each, "id": str(uuid.uuid4())} for _ in count() for each in sample)
    for start in range(0, total, batch):
        yield json.dumps(list(islice(fresh, min(batch, total - start)))).encode()


def session(username: str, password: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        headers={
            "Authorization": f"Basic {b64encode(f'{username}:{password}'.encode()).decode()}",
            "Content-Type": "application/json",
            "X-Experience-API-Version": "1.0.3",
        }
    )


async def send(
    http: aiohttp.ClientSession, url: str, bodies: Iterable[bytes], clients: int
) -> None:
    """Each client sends its next body once its last is acknowledged, and waits when told to."""
    queue = iter(bodies)

    async def client() -> None:
        for body in queue:
            while (response := await http.post(url, data=body)).status == 429:
                response.release()
                await asyncio.sleep(int(response.headers["Retry-After"]))
            await response.read()
            response.raise_for_status()

    await asyncio.gather(*(client() for _ in range(clients)))
