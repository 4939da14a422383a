"""Taking records out: export and forwarding."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Raw

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import ForbiddenError, InvalidError
from langedu.ledger.entries import Kind, author_of, label_of, positions_of
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.family.viewing import folders_seen_by
from langedu.runtime.forwarding import forwarding_of
from langedu.sdk.models import Done
from langedu.sdk.operations import Operations
from langedu.sdk.operations.transfer import Exported, ExportPage, Forwards
from langedu.store import paging
from langedu.store.intake import stored_statement

PAGE_BYTES = 4 * 2**20
_END = 2**62

handlers = Handlers()


@handlers.of(Operations.export)
async def export(
    caller: Caller, learner: str | None, source: str | None, after: int, limit: int
) -> ExportPage:
    node, viewer = caller.node, caller.guardian
    spans = _spans_after(after, positions_of(node.member))
    if learner is not None:
        folders = folders_seen_by(viewer, learner, source)
        theirs = sorted(p for folder in folders for p in node.store.entries.in_folder(folder))
        positions = [p for span in spans for p in theirs if p in span]
    elif not isinstance(viewer, Household):
        raise ForbiddenError("a guardian exports one learner in their care: give --learner")
    elif source is not None:
        raise InvalidError("--source tells two learners apart: give --learner too")
    else:
        positions = [p for span in spans for p in paging.positions_in(node.store, span, limit + 1)]
    records, size = [], 0
    for position, statement in _opened(viewer, positions[:limit]):
        records.append(Exported(node.chain.members.names[author_of(position)], Raw(statement)))
        if (size := size + len(statement)) > PAGE_BYTES:
            return ExportPage(records, position)
    return ExportPage(records, positions[limit - 1] if len(positions) > limit else None)


def _spans_after(after: int, own: range) -> list[range]:
    """What is left, when this node's own entries come first and then the other members'."""
    if after in own or not after:
        return [range(max(after + 1, own.start), own.stop), range(own.start), range(own.stop, _END)]
    return [range(after + 1, own.start), range(max(after + 1, own.stop), _END)]


def _opened(viewer: Guardian, positions: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    store = viewer.node.store
    if isinstance(viewer, Household):
        yield from ((found.position, found.statement) for found in paging.open_at(store, positions))
        return
    # The index holds nothing of what only a guest may read.
    for some in paging.in_slices(positions):
        bodies = store.entries.bodies(some)
        for position in some:
            if position in bodies and label_of(bodies[position]).kind == Kind.RECORD:
                with suppress(InvalidError):
                    stored_statement(statement := viewer.keyring.open(bodies[position]))
                    yield position, statement


@handlers.of(Operations.forwards)
async def forwards(caller: Caller) -> Forwards:
    return Forwards(forwarding_of(caller.node).describe())


@handlers.of(Operations.add_forward)
async def add_forward(caller: Caller, url: str, username: str, password: str, resend: bool) -> Done:
    url = forwarding_of(caller.node).add(url, username, password, resend=resend)
    return Done(f"This node's own records, past and future, go to {url} once they are final")


@handlers.of(Operations.remove_forward)
async def remove_forward(caller: Caller, url: str) -> Done:
    url = forwarding_of(caller.node).remove(url)
    return Done(f"Nothing more goes to {url}. What it has been sent stays there")
