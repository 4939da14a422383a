"""Making a node's home, and founding or joining a network."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from langedu.cli.console import Json, command, show, table
from langedu.cli.homes import DEFAULT_HOME, DEFAULT_HTTP, HomePath, Http, Listen, home_at
from langedu.errors import ConflictError, InvalidError, NotFoundError

if TYPE_CHECKING:
    from langedu.ledger.spec import ChainSpec, Founder
    from langedu.runtime.home import Home

Fingerprint = Annotated[str | None, Option(help="Refuse a network with any other fingerprint.")]

app = typer.Typer()


@command(app, "langedu-node init --name lee --role family --spec network.toml")
def init(
    home: HomePath = DEFAULT_HOME,
    name: Annotated[str, Option(help="The member's name, which all members see.")] = "school",
    role: Annotated[str, Option(help="family, school, community, venue, travel...")] = "school",
    spec: Annotated[
        str | None, Option(help="The network.toml or chain.toml to join, or a template to found.")
    ] = None,
    fingerprint: Fingerprint = None,
    founder: Annotated[
        bool, Option("--founder", help="Only make keys: to found with others, or for a lost key.")
    ] = False,
    http: Http = DEFAULT_HTTP,
    listen: Listen = "",
    endpoint: Annotated[str, Option(help="What peers dial, if not the --listen address.")] = "",
    validator: Annotated[bool, Option("--validator", help="Ask to join as a validator.")] = False,
    light: Annotated[
        bool | None,
        Option(
            "--light/--full", help="A light node, the default for a family, keeps its own only."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a node's home: found a network of one validator, or prepare to join one."""
    from langedu.runtime import founding

    if founder and (spec or fingerprint):
        raise InvalidError("--founder makes keys for a network that is not founded yet")
    folder, way_in = home_at(home), founding.read_way_in(spec or "solo")
    founds = founding.spec_of(way_in).is_template
    if not founds:
        founding.check_fingerprint(founding.spec_of(way_in), fingerprint)
    elif fingerprint is not None:
        raise InvalidError("--fingerprint goes with --spec and the file of the network to join")
    validator = validator or founds
    if light is None:
        light = founding.is_light_by_default(role, validator, listens=bool(listen))
    member, config = founding.describe(
        {"name": name, "role": role, "endpoint": endpoint or listen, "validator": validator},
        {"http": http, "listen": listen, "light": light},
    )
    lines = [
        f"Made {folder.path}. Copy {folder.key_file} to a safe and private place off this machine:",
        "without it, neither this node's records nor its backups can be opened.",
    ]
    result = {"home": str(folder.path), "founded": founds and not founder, "light": light}
    if founder:
        founding.create_home(folder, member, config)
        lines.append(f"Send {folder.member_file}, which is public, to whoever asked for it.")
    else:
        founding.initialise(folder, way_in, member, config)
        result["fingerprint"] = founding.fingerprint(folder.spec())
        lines += _next_steps(folder)
    show(as_json, result, lines)


@command(
    app, 'langedu-node found hillside.toml museum.toml library.toml lee.toml --name "Our town"'
)
def found(
    members: Annotated[list[Path], Argument(metavar="FILE...", help="Each member.toml.")],
    name: Annotated[str, Option(help="The network's name.")] = "LangEdu",
    template: Annotated[str, Option(help="A chain spec to take the limits from.")] = "solo",
    out: Annotated[Path, Option(help="Where to write the chain spec.")] = Path("chain.toml"),
    as_json: Json = False,
) -> None:
    """Make a network's chain spec from its founders' public keys."""
    from langedu.ledger.spec import Founder
    from langedu.runtime import founding
    from langedu.runtime.diagnosis import outlook
    from langedu.runtime.home import read_toml

    named = msgspec.structs.replace(founding.read_spec(template), name=name)
    spec = founding.found(named, [read_toml(path, Founder) for path in members])
    if out.exists():
        raise ConflictError(f"{out} exists: choose another --out")
    out.write_bytes(msgspec.toml.encode(spec))
    result = {
        "file": str(out),
        "fingerprint": founding.fingerprint(spec),
        "outlook": outlook(len(spec.founders.validators)),
    }
    advice = f"Send {out} to each founder, for `langedu-node join`, and read them the fingerprint."
    show(as_json, result, [*_about(spec, spec.members), advice])


@command(app, "langedu-node join chain.toml")
def join(
    file: Annotated[str, Argument(help="A chain.toml from `found`, or a member's network.toml.")],
    fingerprint: Fingerprint = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Put a founder's home in its network, or tell a stopped node where its peers are now."""
    from langedu.runtime import founding

    folder, way_in = home_at(home), founding.read_way_in(file)
    spec = founding.spec_of(way_in)
    founding.check_fingerprint(spec, fingerprint)
    folder.keys()
    with folder.locked():
        founding.join(folder, way_in)
    result = {"home": str(folder.path), "fingerprint": founding.fingerprint(spec)}
    show(as_json, result, _next_steps(folder))


@command(app, "langedu-node network-file network.toml")
def network_file(
    out: Annotated[Path, Argument(help="Where to write it.")],
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Write the file that a new or recovering member needs. It holds nothing secret."""
    from langedu.runtime.founding import fingerprint

    network = home_at(home).network()
    if network is None:
        raise NotFoundError(f"no node has run in {home} yet: start it, or check --home")
    out.write_bytes(msgspec.toml.encode(network))
    lines = list(_about(network.chain, network.members))
    if not any(member.endpoint for member in network.members):
        lines.append(
            "No member can be dialled. Set `listen` in node.toml, restart the node, "
            "run `langedu-node member endpoint HOST:PORT`, and write this file again."
        )
    result = {"file": str(out), "height": network.height, "fingerprint": fingerprint(network.chain)}
    show(as_json, result, lines)


def _next_steps(home: "Home") -> Iterator[str]:
    from langedu.runtime.founding import is_own

    spec, keys = home.spec(), home.keys()
    members = (home.network() or spec).members
    yield from _about(spec, members)
    if not any(is_own(member, keys) for member in members):
        yield f"Send {home.member_file} to a member, for `langedu-node member propose admit`."
    yield f"Start the node: langedu-node run --home {shlex.quote(str(home.path))}"


def _about(spec: "ChainSpec", members: "tuple[Founder, ...]") -> Iterator[str]:
    from langedu.runtime.diagnosis import outlook
    from langedu.runtime.founding import fingerprint

    rows = ((m.name, m.role, "yes" if m.validator else "no", m.endpoint) for m in members)
    yield from table(("MEMBER", "ROLE", "VOTES", "ENDPOINT"), rows)
    yield f"{outlook(sum(member.validator for member in members))}."
    yield f"Fingerprint of {spec.name}: {fingerprint(spec)}"
