"""A learner's records, and what plugins make of them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from langedu.cli.console import Json, Learner, Source, command, connect, note, show, table, working

if TYPE_CHECKING:
    from langedu.sdk.models import Recommendations

Plugin = Annotated[str, Option(help="A recommender that `langedu plugins` lists.")]

app = typer.Typer()


@command(app, "langedu records L17")
def records(learner: Learner, source: Source = None, as_json: Json = False) -> None:
    """List a learner's records, own and shared, oldest first."""
    client = connect()
    page = client.records(learner, source)
    found = page.records
    while page.next is not None:
        page = client.records(learner, source, start=page.next)
        found += page.records
    rows = (
        (
            r.timestamp or "undated",
            r.member,
            r.verb,
            r.resource,
            r.title,
            r.score and f"{r.score:g}",
            r.id,
        )
        for r in found
    )
    header = ("TIME", "RECORDED BY", "VERB", "RESOURCE", "TITLE", "SCORE", "ID")
    show(as_json, {"records": found}, table(header, rows))


@command(app, "langedu recommend L17 -k 5 --unseen")
def recommend(
    learner: Learner,
    plugin: Plugin = "hybrid",
    k: Annotated[int, Option("-k", help="How many.")] = 10,
    unseen: Annotated[bool, Option("--unseen", help="Leave out all they have touched.")] = False,
    source: Source = None,
    as_json: Json = False,
) -> None:
    """Say what a learner might take up next, and why."""
    with working("Asking the recommender"):
        answer = connect().recommend(learner, k, plugin, unseen, source)
    if not answer.known:
        note(f"this node has no records of {learner!r}, so these are for a newcomer")
    show(as_json, answer, recommendation_lines(answer))


def recommendation_lines(answer: "Recommendations") -> Iterator[str]:
    for rank, each in enumerate(answer.recommendations, start=1):
        name = "" if each.title == each.resource else f" [{each.resource}]"
        yield f"{rank:>2}. {each.title}{name}"
        yield f"    {each.reason}"
    if not answer.recommendations:
        yield "Nothing to recommend yet: import more records, or a catalogue."


@command(app, "langedu train --plugin hybrid")
def train(plugin: Plugin = "hybrid", as_json: Json = False) -> None:
    """Fit a plugin to the node's history now, and return when the model is serving."""
    with working(f"Fitting {plugin}"):
        fitted = connect().train(plugin)
    memory = f"{fitted.peak_memory_bytes / 1e6:.0f} MB"
    show(
        as_json,
        fitted,
        f"{plugin} is fitted to block {fitted.height} ({fitted.seconds:.1f} s, {memory})",
    )


@command(app, "langedu plugins")
def plugins(as_json: Json = False) -> None:
    """List the plugins installed on the node."""
    answer = connect().plugins()
    rows = (
        (p.name, p.kind, f"{p.package} {p.version}", p.state, p.height, p.error)
        for p in answer.plugins
    )
    show(as_json, answer, table(("NAME", "KIND", "PACKAGE", "STATE", "FITTED TO", "ERROR"), rows))


@command(app, "langedu alias old@example.org new@example.org")
def alias(learner: Learner, name: str, source: Source = None, as_json: Json = False) -> None:
    """Give a learner another name. Records under either are then the same learner's."""
    done = connect().add_name(learner, name, source)
    show(as_json, done, done.message)
