"""`langedu-devnet`."""

import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from langedu.cli import console
from langedu.cli.console import Json, command, exports, group, note, show, table, working
from langedu.errors import InvalidError, LangEduError

if TYPE_CHECKING:
    from langedu.ledger.spec import ChainSpec
    from langedu_devnet.network import Devnet

DEFAULT_DIR = Path(".devnet")
CHAOS_SECONDS = 60
Dir = Annotated[Path, Option("--dir", help="The devnet's folder.")]
Name = Annotated[str, Argument(metavar="NAME", help="A node, such as school.")]

app = group("Run a local network of real LangEdu nodes.", "langedu-devnet demo")


@command(app, "langedu-devnet up --nodes school,school,family,venue")
def up(
    folder: Dir = DEFAULT_DIR,
    nodes: Annotated[
        str | None, Option(help="Roles, each a validator. [default: school,family,venue,community]")
    ] = None,
    spec: Annotated[
        str | None, Option(help="A chain spec template: devnet, town, or a file. [default: devnet]")
    ] = None,
    base_port: Annotated[
        int | None, Option(min=1, help="Each node takes two ports from here. [default: any free]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a devnet, or start the one in the folder again. Returns when all nodes are ready.

    Asking for other nodes, another spec or other ports makes a new devnet. The stopped one is
    kept, in a folder within.
    """
    with working("Starting the nodes"):
        devnet = _bring_up(folder, nodes, spec, base_port)
    where = "" if folder == DEFAULT_DIR else f" --dir {folder}"
    hint = f'Use a node: eval "$(langedu-devnet env {devnet.nodes[0].name}{where})"'
    states = _states(devnet)
    show(as_json, {"nodes": states}, (*_table(states), hint))


@command(app, "langedu-devnet demo --records marks.csv --catalogue resources.csv")
def demo(
    folder: Annotated[
        Path | None,
        Option("--dir", help="Use this devnet and leave it running. [default: a passing one]"),
    ] = None,
    records: Annotated[
        Path | None, Option(help="Your records, in place of the made-up ones.")
    ] = None,
    catalogue: Annotated[Path | None, Option(help="Your resources.")] = None,
    graph: Annotated[Path | None, Option(help="The links between your resources.")] = None,
    learner: Annotated[str | None, Option(help="Whom to recommend for.")] = None,
    as_json: Json = False,
) -> None:
    """Start four nodes, record a course, show that they agree, and recommend from it."""
    from contextlib import ExitStack
    from tempfile import TemporaryDirectory

    from langedu_devnet.demo import Demo

    if records is None and (catalogue or graph):
        raise InvalidError("--catalogue and --graph go with --records")
    for path in filter(None, (records, catalogue, graph)):
        path.open().close()
    with ExitStack() as stack:
        with working("Starting the nodes"):
            devnet = _bring_up(folder or Path(stack.enter_context(TemporaryDirectory())))
        if folder is None:
            stack.callback(devnet.down)
        story = Demo(devnet, say=lambda *lines: None if as_json else show(False, None, lines))
        result = story.tell(records, catalogue, graph, learner)
    show(as_json, result, ())


@command(app, "langedu-devnet status")
def status(folder: Dir = DEFAULT_DIR, as_json: Json = False) -> None:
    """Show each node's height and header hash."""
    states = _states(_open(folder))
    show(as_json, {"nodes": states}, _table(states))


@command(app, 'eval "$(langedu-devnet env school)"')
def env(name: Name, folder: Dir = DEFAULT_DIR, as_json: Json = False) -> None:
    """Print the variables that point `langedu` and contract tools at one node."""
    from langedu_devnet.environment import environment

    variables = environment(_open(folder)[name])
    show(as_json, variables, exports(variables))


@command(app, "langedu-devnet stop venue")
def stop(name: Name, folder: Dir = DEFAULT_DIR, as_json: Json = False) -> None:
    """Stop one node."""
    _open(folder).stop(name)
    show(as_json, {"stopped": [name]}, f"Stopped {name}.")


@command(app, "langedu-devnet start venue")
def start(name: Name, folder: Dir = DEFAULT_DIR, as_json: Json = False) -> None:
    """Start a stopped node. It catches up by itself."""
    _open(folder).start(name)
    show(as_json, {"started": [name]}, f"Started {name}.")


@command(app, "langedu-devnet down")
def down(folder: Dir = DEFAULT_DIR, as_json: Json = False) -> None:
    """Stop every node. Their data stays in the folder until you delete it."""
    devnet = _open(folder)
    names = [node.name for node in devnet.running()]
    devnet.down()
    show(as_json, {"stopped": names}, f"Stopped {len(names)} node(s). Their data is in {folder}.")


@command(app, "langedu-devnet chaos --seed 7 --kills 20")
def chaos(
    seed: Annotated[
        int | None, Option(help="Decides the faults and the work. [default: a new one]")
    ] = None,
    seconds: Annotated[
        int | None, Option(min=1, help=f"Stop after this long. [default: {CHAOS_SECONDS}]")
    ] = None,
    kills: Annotated[int | None, Option(min=1, help="Stop after this many kills.")] = None,
    folder: Annotated[
        Path | None,
        Option("--dir", help="A new folder to keep its devnet in. [default: kept on failure only]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Kill, pause and partition a new devnet at work, then check that it kept its promises."""
    import math
    import secrets
    import shutil
    from tempfile import mkdtemp

    from langedu_devnet.chaos.run import run

    if seconds and kills:
        raise InvalidError("give --seconds or --kills, not both")
    seed = secrets.randbelow(10**6) if seed is None else seed
    place = folder or Path(mkdtemp(prefix="langedu-chaos-"))
    longest = math.inf if kills else seconds or CHAOS_SECONDS
    with working(f"Chaos with seed {seed}") as progress:
        report = run(place, seed, longest, kills or math.inf, progress)
    faults = ", ".join(f"{count} {kind}" for kind, count in report.faults.items())
    lines = (
        f"Seed {seed}: {faults} in {report.seconds:.0f} s, over {report.height:,} blocks.",
        f"{report.records_acknowledged:,} records acknowledged, "
        f"{report.records_unanswered:,} unanswered, {report.learners_erased} learners erased.",
        *([f"Broken: {each}" for each in report.broken] or ["Every promise was kept."]),
    )
    show(as_json, report, lines)
    if report.broken:
        raise LangEduError(f"a promise was broken. The logs and the list of faults are in {place}")
    if folder is None:
        shutil.rmtree(place)


def _open(folder: Path) -> "Devnet":
    from langedu_devnet.network import Devnet

    return Devnet(folder)


def _bring_up(
    folder: Path, nodes: str | None = None, spec: str | None = None, base_port: int | None = None
) -> "Devnet":
    from msgspec.structs import replace

    from langedu.runtime.founding import read_spec
    from langedu.runtime.home import Home
    from langedu_devnet.network import Devnet, founders_of, ports_for

    template = read_spec(spec or "devnet")
    if nodes is not None:
        template = replace(template, members=tuple(founders_of(nodes.split(","))))
    if Devnet.exists(folder):
        old = Devnet(folder)
        made = Home(Path(old.nodes[0].home)).spec()
        if (
            ((nodes or spec) and _seats(made) != _seats(template))
            or (spec and _rules(made) != _rules(template))
            or (base_port and not old.nodes[0].url.endswith(f":{base_port}"))
        ):
            if not old.running():
                ports_for(template, base_port)
            note(f"Making a new devnet. The one that was here is now in {old.set_aside()}.")
    devnet = Devnet(folder) if Devnet.exists(folder) else Devnet.create(folder, template, base_port)
    devnet.up()
    return devnet


def _seats(spec: "ChainSpec") -> set[object]:
    return {(member.name, member.role, member.validator) for member in spec.members}


def _rules(spec: "ChainSpec") -> object:
    return spec.name, spec.magic, spec.limits, spec.timeouts


def _states(devnet: "Devnet") -> list[dict[str, Any]]:
    from msgspec.structs import asdict

    states = []
    for node in devnet.nodes:
        state: dict[str, Any] = {
            "name": node.name,
            "url": node.url,
            "running": bool(node.process()),
        }
        try:
            states.append(state | (asdict(node.status()) if state["running"] else {}))
        except LangEduError as error:
            states.append(state | {"problems": [str(error)]})
    return states


def _table(states: list[dict[str, Any]]) -> Iterator[str]:
    columns = ("name", "url", "height", "entries", "pending", "peers")
    rows = (
        (*map(s.get, columns), s.get("header_hash", "" if s["running"] else "stopped"))
        for s in states
    )
    yield from table((*map(str.upper, columns), "HEADER HASH"), rows)
    yield from (f"{s['name']}: {problem}" for s in states for problem in s.get("problems", ()))


def main() -> None:
    # Unwind as on Ctrl-C, or the nodes of a demo or a chaos run would outlive the command.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    console.run(app)
