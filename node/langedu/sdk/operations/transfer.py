"""Taking records out: export and forwarding."""

from typing import Annotated

from msgspec import Meta, Raw

from langedu.sdk.models import Done, Model
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import FAMILY, PAGE, Count, Name, Number

Credential = Annotated[str, Meta(max_length=1_024)]


class Exported(Model, frozen=True):
    """An xAPI statement as it is stored, and the member that recorded it."""

    member: str
    statement: Raw


class ExportPage(Model, frozen=True):
    """`next` is the `after` of the next page, if there is one. A page may be short, or empty."""

    records: list[Exported]
    next: int | None


class Forward(Model, frozen=True):
    """Another Learning Record Store that is sent this node's own final statements."""

    url: str
    sent: int
    waiting: int
    refused: int
    last_refusal: str | None
    problem: str | None
    """Why sending is held up just now."""


class Forwards(Model, frozen=True):
    forwards: list[Forward]


class TransferOperations:
    @operation("GET", "export", FAMILY)
    def export(
        self,
        learner: Name | None = None,
        source: str | None = None,
        after: Number = 0,
        limit: Count = PAGE,
    ) -> ExportPage:
        """A page of one learner's records, or of all that the node may read, voided ones too."""

    @operation("GET", "forwards")
    def forwards(self) -> Forwards:
        """Where this node forwards its records, and how far each store has got."""

    @operation("POST", "forwards")
    def add_forward(
        self, url: Name, username: Credential, password: Credential, resend: bool = False
    ) -> Done:
        """Forward to an xAPI endpoint. A known one goes on where it was, unless `resend`."""

    @operation("DELETE", "forwards")
    def remove_forward(self, url: Name) -> Done:
        """Stop forwarding there, and forget the credentials."""
