"""Making a node's home, and a network's chain spec from a template."""

import secrets
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec.structs import replace

from langedu.errors import ConflictError, InvalidError, NotFoundError
from langedu.evm.transactions import account_of
from langedu.ledger.keys import Keys
from langedu.ledger.members import Role
from langedu.ledger.spec import ChainSpec, Founder
from langedu.network.endpoints import split_endpoint
from langedu.runtime.home import (
    Config,
    Home,
    KeyFile,
    NetworkFile,
    new_login,
    new_secret,
    read_toml,
)
from langedu.store.votelog import VoteLog

_EVERY_INTERFACE = ("0.0.0.0", "::")


def read_spec(name_or_path: str) -> ChainSpec:
    """A chain spec file, or one of the bundled templates by name."""
    return read_toml(_locate(name_or_path), ChainSpec)


def read_way_in(name_or_path: str) -> ChainSpec | NetworkFile:
    """What `read_spec` reads, or a running network's network.toml."""
    path = _locate(name_or_path)
    if "chain" in read_toml(path, dict[str, object]):
        return read_toml(path, NetworkFile)
    return read_toml(path, ChainSpec)


def spec_of(way_in: ChainSpec | NetworkFile) -> ChainSpec:
    return way_in.chain if isinstance(way_in, NetworkFile) else way_in


def fingerprint(spec: ChainSpec) -> str:
    """Half of the genesis hash, short enough to read out over the telephone."""
    return spec.genesis[:16].hex("-", 2)


def check_fingerprint(spec: ChainSpec, expected: str | None) -> None:
    actual = fingerprint(spec)
    if expected is not None and expected.strip().lower() != actual:
        raise ConflictError(
            f"this file's fingerprint is {actual}: it is not the network you were "
            "told of, so ask a member for the file again"
        )


def describe(member: Mapping[str, object], config: Mapping[str, object]) -> tuple[Founder, Config]:
    """Check what an operator has typed."""
    try:
        described, settings = msgspec.convert(member, Founder), msgspec.convert(config, Config)
    except msgspec.ValidationError as error:
        raise InvalidError(
            f"{error}. A name has letters, digits, '.', '_' and '-'; an address is host:port; "
            f"a role is one of {', '.join(Role)}"
        ) from error
    for address in filter(None, (settings.http, settings.listen)):
        split_endpoint(address)
    if settings.light and described.validator:
        raise InvalidError("a validator keeps every block, so it cannot be a light node")
    if described.endpoint and not settings.listen:
        raise InvalidError("members cannot dial a node that does not listen: add --listen")
    if described.endpoint and split_endpoint(described.endpoint)[0] in _EVERY_INTERFACE:
        raise InvalidError(
            f"members cannot dial {described.endpoint}: add --endpoint with this machine's name"
        )
    return described, settings


def initialise(
    home: Home, way_in: ChainSpec | NetworkFile, member: Founder, config: Config
) -> None:
    """Found a network alone from a template, or prepare to join one."""
    if (spec := spec_of(way_in)).is_template:
        home.write(found(spec, [create_home(home, member, config)]))
        return
    if any(each.name.casefold() == member.name.casefold() for each in way_in.members):
        raise ConflictError(
            f"the network has a member named {member.name}: choose another --name, "
            "or, if that is you, run `langedu-node recover` (`init --founder` if the key is lost)"
        )
    create_home(home, member, config)
    join(home, way_in)


def join(home: Home, way_in: ChainSpec | NetworkFile) -> None:
    """Tie a home to a network, or give it later news of the one that it is in."""
    spec, mine = spec_of(way_in), home.member()
    genesis = spec.genesis
    for listed in way_in.members:
        if listed.name.casefold() == mine.name.casefold() and not is_own(listed, home.keys()):
            raise ConflictError(f"the file gives {mine.name} keys that are not this node's")
    if not home.spec_file.exists():
        home.write(spec)
    elif home.spec().genesis != genesis:
        raise ConflictError(f"{home.path} belongs to another network: choose another --home")
    if isinstance(way_in, NetworkFile):
        home.write(way_in)


def recover(
    home: Home, keys: KeyFile, way_in: ChainSpec | NetworkFile, config: Mapping[str, object]
) -> Founder:
    """Make a home around an old key. It gets no vote log, so the node knows that it lost one."""
    listed = next((each for each in way_in.members if is_own(each, keys)), None)
    if listed is None:
        raise NotFoundError(
            "the file names no member with this key: ask a member for a new network.toml"
        )
    fields = {name: getattr(listed, name) for name in ("name", "role", "validator", "endpoint")}
    light = is_light_by_default(listed.role, listed.validator, listens=bool(config["listen"]))
    member, settings = describe(fields, {"light": light, **config})
    claim_empty(home)
    for content in (settings, with_keys(member, keys.node_keys), new_login(), spec_of(way_in)):
        home.write(content)
    home.write(way_in)
    home.write(keys)
    return member


def is_light_by_default(role: str, validator: bool, *, listens: bool) -> bool:
    return role == Role.FAMILY and not validator and not listens


def claim_empty(home: Home) -> None:
    if home.key_file.exists() or home.database.exists() or home.vote_log.exists():
        raise ConflictError(
            f"{home.path} already holds a node: choose another --home, or move that one away"
        )
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)


def create_home(home: Home, member: Founder, config: Config) -> Founder:
    """Make the keys and the operator's password of a node that has never voted."""
    claim_empty(home)
    keys = KeyFile(node=(new_secret(),), guardian=new_secret())
    member = with_keys(member, keys.node_keys)
    for content in (config, member, new_login()):
        home.write(content)
    VoteLog.create(home.vote_log).close()
    home.write(keys)
    return member


def found(template: ChainSpec, founders: Sequence[Founder]) -> ChainSpec:
    chain_id = template.chain_id or 2**20 + secrets.randbelow(2**31 - 2**20)
    try:
        spec = replace(template, chain_id=chain_id, members=tuple(founders))
    except ValueError as error:
        raise InvalidError(f"{error}: give each founder's member.toml once") from error
    if len(spec.founders.members) > 1 and not any(each.endpoint for each in founders):
        raise InvalidError("no founder can be dialled: at least one needs `init --listen`")
    return spec


def rotate_key(home: Home) -> None:
    keys = home.keys()
    keys = replace(keys, node=(new_secret(), *keys.node))
    member = with_keys(home.member(), keys.node_keys)
    home.write(keys)
    home.write(member)


def with_keys(member: Founder, keys: Keys) -> Founder:
    return replace(
        member,
        signing_key=bytes(keys.signing.verify_key).hex(),
        encryption_key=bytes(keys.encryption.public_key).hex(),
        account=f"0x{account_of(keys.account).hex()}",
    )


def is_own(member: Founder, keys: KeyFile) -> bool:
    return any(member == with_keys(member, each) for each in keys.all_node_keys)


def _locate(name_or_path: str) -> Path:
    templates = (Path(str(each)) for each in files("langedu_chain_specs").iterdir())
    bundled = {template.stem: template for template in templates}
    path = bundled.get(name_or_path) or Path(name_or_path)
    if not path.is_file():
        names = ", ".join(sorted(bundled))
        raise NotFoundError(f"{name_or_path} is neither a file nor a bundled chain spec ({names})")
    return path
