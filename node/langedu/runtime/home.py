"""A node's folder: its settings, keys and databases. Importing this loads no EVM."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Meta

from langedu.errors import ConflictError, InvalidError, NotFoundError
from langedu.ledger.keys import SECRET_BYTES, Keys, derive
from langedu.ledger.spec import ENDPOINT, ChainSpec, Founder
from langedu.store.files import write_durably
from langedu.store.store import ReadingKeys

T = TypeVar("T")
_Secret = Annotated[str, Meta(pattern=f"^[0-9a-f]{{{2 * SECRET_BYTES}}}$")]
_Endpoint = Annotated[str, Meta(pattern=ENDPOINT)]


class _File(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1


class Config(_File, frozen=True, kw_only=True):
    http: _Endpoint = "127.0.0.1:8700"
    listen: _Endpoint = ""
    """Where peers connect. Empty for a node that only dials out."""
    outbox_limit: Annotated[int, Meta(gt=0)] = 250_000
    """Writers are asked to wait while this many records are not final."""

    @property
    def url(self) -> str:
        return f"http://{self.http}"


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

    def member(self) -> Founder:
        return self._read(self.member_file.name, Founder)

    def config(self) -> Config:
        return self._read("node.toml", Config)

    def keys(self) -> KeyFile:
        return self._read(self.key_file.name, KeyFile)

    def operator(self) -> Login:
        return self._read("operator.toml", Login)

    def spec(self) -> ChainSpec:
        return self._read("chain.toml", ChainSpec)

    def write(self, content: Config | KeyFile | Login | ChainSpec | Founder) -> None:
        name = {
            Config: "node.toml",
            KeyFile: self.key_file.name,
            Login: "operator.toml",
            Founder: self.member_file.name,
            ChainSpec: "chain.toml",
        }[type(content)]
        write_durably(self.path / name, msgspec.toml.encode(content))

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / "lock", timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout as error:
            raise ConflictError(f"a node is already running in {self.path}") from error
        try:
            yield
        finally:
            lock.release()

    def _read(self, name: str, kind: type[T]) -> T:
        if not (self.path / name).exists():
            raise NotFoundError(
                f"{self.path} has no {name}: check --home, or run `langedu-node init`"
            )
        return read_toml(self.path / name, kind)


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"{path} is not valid: {error}") from error
