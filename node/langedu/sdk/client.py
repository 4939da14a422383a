"""Python clients of a node: `Client`, and `AsyncClient` with the same methods."""

import asyncio
import os
import time
from typing import Any, Self

import httpx
import msgspec

from langedu.errors import STATUSES, InvalidError, LangEduError, UnavailableError
from langedu.records.names import Namespace
from langedu.sdk import models
from langedu.sdk.addresses import checked_url, connection_settings, without_ending
from langedu.sdk.operation import Operation, Problem, Request
from langedu.sdk.operations import Operations

_TIMEOUT = httpx.Timeout(900, connect=10)
_POLL_SECONDS = 0.05


class _Session(Operations):
    def __init__(
        self,
        url: str | None = None,
        username: str | None = None,
        password: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        allow_http: bool | None = None,
    ) -> None:
        """What is not given is read from the environment: `ca_file` from LANGEDU_CA_FILE, etc."""
        if allow_http is None:
            allow_http = os.environ.get("LANGEDU_ALLOW_HTTP") == "1"
        checked = checked_url(
            url or _from_environment("LANGEDU_URL"),
            allow_http=allow_http,
            or_else=", or set LANGEDU_ALLOW_HTTP=1 if the network between is private",
        )
        # Learning tools are given the xAPI endpoint, so that is the address people have at hand.
        self.url = without_ending(checked, "/xapi")
        self.auth = (
            username or _from_environment("LANGEDU_USERNAME"),
            password or _from_environment("LANGEDU_PASSWORD"),
        )
        self._ca_file = os.fspath(ca_file or os.environ.get("LANGEDU_CA_FILE", ""))
        self._allow_http = allow_http
        self._open(
            base_url=self.url,
            auth=self.auth,
            timeout=_TIMEOUT,
            headers={"Content-Type": "application/json", "X-Experience-API-Version": "1.0.3"},
            **connection_settings(checked, self._ca_file),
        )

    def environment(self) -> dict[str, str]:
        """The variables that point a command at the same node."""
        names = ("URL", "USERNAME", "PASSWORD", "CA_FILE", "ALLOW_HTTP")
        values = (self.url, *self.auth, self._ca_file, "1" if self._allow_http else "")
        return {f"LANGEDU_{n}": value for n, value in zip(names, values, strict=True) if value}

    def _open(self, **settings: Any) -> None:
        raise NotImplementedError

    def _unreachable(self, error: httpx.HTTPError) -> UnavailableError:
        reason = str(error) or type(error).__name__
        advice = "is the node running?"
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            advice = "if a private authority signed its certificate, set LANGEDU_CA_FILE"
        return UnavailableError(f"no answer from {self.url} ({reason}): {advice}")


class Client(_Session):
    http: httpx.Client
    """Signed in to the node, for /xapi and /rpc."""

    def _open(self, **settings: Any) -> None:
        self.http = httpx.Client(**settings)

    def perform(self, operation: Operation[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        request = operation.request(*args, **kwargs)
        try:
            return _answer(request, self.http.send(_build(self.http, request)))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error

    def namespace(self, source: str = "") -> Namespace:
        """Turns this node's short names for learners and resources into xAPI's."""
        owner = self.name_owner()
        return Namespace(owner.chain_id, owner.member, source)

    def wait_until_final(self, seconds: float = 60) -> models.Status:
        """Return once all that this node has acknowledged is in final blocks."""
        deadline = time.monotonic() + seconds
        while not _is_final(status := self.status(), deadline):
            time.sleep(_POLL_SECONDS)
        return status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()


class AsyncClient(_Session):
    http: httpx.AsyncClient

    def _open(self, **settings: Any) -> None:
        self.http = httpx.AsyncClient(**settings)

    async def perform_async(
        self, operation: Operation[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        request = operation.request(*args, **kwargs)
        try:
            return _answer(request, await self.http.send(_build(self.http, request)))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error

    async def namespace(self, source: str = "") -> Namespace:
        owner = await self.name_owner()
        return Namespace(owner.chain_id, owner.member, source)

    async def wait_until_final(self, seconds: float = 60) -> models.Status:
        deadline = time.monotonic() + seconds
        while not _is_final(status := await self.status(), deadline):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        return status

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.aclose()


def _from_environment(name: str) -> str:
    if not os.environ.get(name):
        raise InvalidError(
            f'{name} is not set. For a devnet run: eval "$(langedu-devnet env school)". '
            'For your own node: eval "$(langedu-node env)"'
        )
    return os.environ[name]


def _build(http: httpx.Client | httpx.AsyncClient, request: Request) -> httpx.Request:
    return http.build_request(
        request.method, request.path, params=request.query, content=request.body
    )


def _answer(request: Request, response: httpx.Response) -> Any:
    try:
        if response.is_success:
            return msgspec.json.decode(response.content, type=request.answer)
        problem = msgspec.json.decode(response.content, type=Problem)
    except msgspec.DecodeError as error:
        raise InvalidError(
            f"{response.url.netloc.decode()} answered {response.status_code}, "
            "and not as a LangEdu node does: check LANGEDU_URL"
        ) from error
    kinds = {status: kind for kind, status in STATUSES.items()}
    raise kinds.get(response.status_code, LangEduError)(problem.error)


def _is_final(status: models.Status, deadline: float) -> bool:
    if status.pending and time.monotonic() > deadline:
        why = "".join(f"; {problem}" for problem in status.problems)
        raise UnavailableError(f"{status.pending:,} records are stored but not final yet{why}")
    return not status.pending
