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
from langedu.runtime.home import Config, Home, KeyFile, Login, new_secret, read_toml
from langedu.store.votelog import VoteLog


def read_spec(name_or_path: str) -> ChainSpec:
    """A chain spec file, or one of the bundled templates by name."""
    templates = (Path(str(each)) for each in files("langedu_chain_specs").iterdir())
    bundled = {template.stem: template for template in templates}
    path = bundled.get(name_or_path) or Path(name_or_path)
    if not path.is_file():
        names = ", ".join(sorted(bundled))
        raise NotFoundError(f"{name_or_path} is neither a file nor a bundled chain spec ({names})")
    return read_toml(path, ChainSpec)


def initialise(
    home: Home, spec: ChainSpec, member: Mapping[str, object], config: Mapping[str, object]
) -> bool:
    """Found a network alone from a template, or prepare to join one. Return whether it founded."""
    try:
        described, settings = msgspec.convert(member, Founder), msgspec.convert(config, Config)
    except msgspec.ValidationError as error:
        raise InvalidError(
            f"{error}. A name has letters, digits, '.', '_' and '-'; an address is host:port; "
            f"a role is one of {', '.join(Role)}"
        ) from error
    founder = create_home(
        home, replace(described, validator=described.validator or spec.is_template), settings
    )
    home.write(found(spec, [founder]) if spec.is_template else spec)
    return spec.is_template


def create_home(home: Home, member: Founder, config: Config) -> Founder:
    """Make the keys and the operator's password of a node that has never voted."""
    if home.key_file.exists():
        raise ConflictError(f"{home.path} already holds a node: choose another --home")
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    keys = KeyFile(node=(new_secret(),), guardian=new_secret())
    member = _with_keys(member, keys.node_keys)
    for content in (config, member, Login(username="operator", password=secrets.token_hex(16))):
        home.write(content)
    VoteLog.create(home.vote_log).close()
    home.write(keys)
    return member


def found(template: ChainSpec, founders: Sequence[Founder]) -> ChainSpec:
    chain_id = template.chain_id or 2**20 + secrets.randbelow(2**31 - 2**20)
    return replace(template, chain_id=chain_id, members=tuple(founders))


def rotate_key(home: Home) -> None:
    keys = home.keys()
    keys = replace(keys, node=(new_secret(), *keys.node))
    member = _with_keys(home.member(), keys.node_keys)
    home.write(keys)
    home.write(member)


def _with_keys(member: Founder, keys: Keys) -> Founder:
    return replace(
        member,
        signing_key=bytes(keys.signing.verify_key).hex(),
        encryption_key=bytes(keys.encryption.public_key).hex(),
        account=f"0x{account_of(keys.account).hex()}",
    )
