"""A node's folder: its settings, keys and databases. Importing this loads no EVM."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Meta

from langedu.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from langedu.ledger.keys import SECRET_BYTES, Keys, derive
from langedu.ledger.members import Member, MemberId
from langedu.ledger.spec import ENDPOINT, ChainSpec, Founder
from langedu.store.files import write_durably
from langedu.store.store import ReadingKeys

MAX_TOML_BYTES = 16 * 2**20

T = TypeVar("T")
_Secret = Annotated[str, Meta(pattern=f"^[0-9a-f]{{{2 * SECRET_BYTES}}}$")]
_Endpoint = Annotated[str, Meta(pattern=ENDPOINT)]
_Positive = Annotated[int, Meta(gt=0)]
_OVERRIDE = "LANGEDU_NODE_"


class _File(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1


class Config(_File, frozen=True, kw_only=True):
    """node.toml. LANGEDU_NODE_ and a setting's name in capitals overrides that setting."""

    http: Annotated[str, Meta(pattern=ENDPOINT, min_length=1)] = "127.0.0.1:8700"
    """Plain HTTP, which the operator's commands use. On loopback, unless `behind_proxy`."""
    https: _Endpoint = ""
    listen: _Endpoint = ""
    """Where peers connect. Empty for a node that only dials out."""
    light: bool = False
    """Keep only the headers and this node's own learners' entries."""
    resume_alone: bool = False
    """A restored sole validator goes on without hearing that no member has a later block."""
    tls_certificate: str = ""
    """PEM files. A relative path starts at the home."""
    tls_key: str = ""
    behind_proxy: bool = False
    """A proxy provides TLS, and appends its client's address to X-Forwarded-For."""
    outbox_limit: _Positive = 250_000
    """Writers are asked to wait while this many records are not final."""
    max_connections: _Positive = 1_000
    requests_per_second: _Positive = 20_000
    """From one address."""
    header_seconds: Annotated[float, Meta(gt=0)] = 30.0
    body_seconds: Annotated[float, Meta(gt=0)] = 120.0
    body_memory_mib: Annotated[int, Meta(ge=32)] = 256
    """For the bodies of all the requests in progress."""

    def __post_init__(self) -> None:
        if self.light and self.listen:
            raise ValueError("a light node only dials out, so it cannot listen for peers")
        if not bool(self.https) == bool(self.tls_certificate) == bool(self.tls_key):
            raise ValueError("https, tls_certificate and tls_key go together")

    @property
    def url(self) -> str:
        """How this machine reaches the node."""
        host, _, port = self.http.rpartition(":")
        host = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
        return f"http://{host}:{port}"


class KnownMember(Founder, frozen=True, kw_only=True):
    id: MemberId


class NetworkFile(_File, frozen=True, kw_only=True):
    """The way into a running network, whose founders may all have left or moved since."""

    height: Annotated[int, Meta(ge=0)]
    members: tuple[KnownMember, ...]
    chain: ChainSpec


class KeyFile(_File, frozen=True, kw_only=True):
    node: Annotated[tuple[_Secret, ...], Meta(min_length=1)]
    """The present secret first. Former ones still open what was sealed to them."""
    guardian: _Secret

    @property
    def node_keys(self) -> Keys:
        return Keys(bytes.fromhex(self.node[0]))

    @property
    def guardian_keys(self) -> Keys:
        return Keys(bytes.fromhex(self.guardian))

    @property
    def all_node_keys(self) -> list[Keys]:
        return [Keys(bytes.fromhex(secret)) for secret in self.node]

    def reading_keys(self, member: int) -> ReadingKeys:
        private_keys = (*self.all_node_keys, self.guardian_keys)
        index_key = derive(self.all_node_keys[-1].secret, "index")
        return ReadingKeys(member, index_key, tuple(bytes(k.encryption) for k in private_keys))


class Login(_File, frozen=True, kw_only=True):
    username: str
    password: Annotated[str, Meta(min_length=16)]


def new_secret() -> str:
    return secrets.token_hex(SECRET_BYTES)


def new_login() -> Login:
    return Login(username="operator", password=secrets.token_hex(16))


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "chain.db"

    @property
    def vote_log(self) -> Path:
        return self.path / "votes.db"

    @property
    def held(self) -> Path:
        return self.path / "held"

    @property
    def key_file(self) -> Path:
        return self.path / "node.key"

    @property
    def member_file(self) -> Path:
        """This member's name and public keys, for others to vote on."""
        return self.path / "member.toml"

    @property
    def config_file(self) -> Path:
        return self.path / "node.toml"

    @property
    def spec_file(self) -> Path:
        return self.path / "chain.toml"

    @property
    def network_file(self) -> Path:
        return self.path / "network.toml"

    @property
    def operator_file(self) -> Path:
        return self.path / "operator.toml"

    @property
    def lock_file(self) -> Path:
        return self.path / "lock"

    @property
    def last_words(self) -> Path:
        """Why the node last stopped."""
        return self.path / "stopped.txt"

    def member(self) -> Founder:
        return self._read(self.member_file.name, Founder)

    def config(self) -> Config:
        written = self._read(self.config_file.name, dict[str, object])
        overrides = {
            name.removeprefix(_OVERRIDE).lower(): value
            for name, value in os.environ.items()
            if name.startswith(_OVERRIDE)
        }
        try:
            return msgspec.convert(written | overrides, Config, strict=False)
        except msgspec.ValidationError as error:
            variables = "".join(f" with {_OVERRIDE}{name.upper()}" for name in overrides)
            raise InvalidError(f"{self.config_file}{variables} is not valid: {error}") from error

    def known_members(self) -> list[Member]:
        """The latest members that this node has heard of, which its chain may not reach yet."""
        network = self.network()
        return [each.member(each.id) for each in network.members] if network else []

    def network(self) -> NetworkFile | None:
        return read_toml(self.network_file, NetworkFile) if self.network_file.exists() else None

    def keys(self) -> KeyFile:
        return self._read(self.key_file.name, KeyFile)

    def operator(self) -> Login:
        return self._read(self.operator_file.name, Login)

    def spec(self) -> ChainSpec:
        if self.key_file.exists() and not self.spec_file.exists():
            raise NotFoundError(f"{self.path} is in no network yet: run `langedu-node join FILE`")
        return self._read(self.spec_file.name, ChainSpec)

    def write(self, content: Config | KeyFile | Login | ChainSpec | Founder | NetworkFile) -> None:
        name = {
            Config: self.config_file.name,
            KeyFile: self.key_file.name,
            Login: self.operator_file.name,
            Founder: self.member_file.name,
            ChainSpec: self.spec_file.name,
            NetworkFile: self.network_file.name,
        }[type(content)]
        write_durably(self.path / name, msgspec.toml.encode(content))

    @contextmanager
    def locked(self) -> Iterator[None]:
        # It waits a little, because `is_running` holds the lock for a moment.
        lock = FileLock(self.lock_file, timeout=0.5, mode=0o600)
        try:
            lock.acquire()
        except Timeout as error:
            raise ConflictError(f"a node is already running in {self.path}") from error
        try:
            yield
        finally:
            lock.release()

    def is_running(self) -> bool:
        try:
            with FileLock(self.lock_file, timeout=0.05, poll_interval=0.01, mode=0o600):
                return False
        except Timeout:
            return True

    def why_stopped(self) -> str:
        if self.last_words.exists():
            return self.last_words.read_text()
        if self.database.exists():
            return "it was killed, lost power or has just been restored; run `langedu-node run`"
        return "it has never been started; run `langedu-node run`"

    def _read(self, name: str, kind: type[T]) -> T:
        if not (self.path / name).exists():
            raise NotFoundError(
                f"{self.path} has no {name}: check --home, or run `langedu-node init`"
            )
        return read_toml(self.path / name, kind)


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise TooLargeError(f"{path} has over {MAX_TOML_BYTES:,} bytes: is it the right file?")
        content = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
        if isinstance(version := content.get("version"), int) and version > 1:
            raise InvalidError(
                f"{path} has format {version}, and this version of LangEdu reads format 1: "
                "run the version that wrote it, or a later one"
            )
        return msgspec.convert(content, kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidError(f"{path} is not valid: {error}") from error
