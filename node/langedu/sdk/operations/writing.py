"""Imported records and the catalogue."""

from typing import Annotated

from msgspec import Meta, Raw

from langedu.records.catalogue import Item
from langedu.sdk import models
from langedu.sdk.operation import operation
from langedu.sdk.operations.arguments import FAMILY, Name, Number

MOST_AT_ONCE = 10_000


class NameOwner(models.Model, frozen=True):
    """Whose short names this node's imports use. The chain is a former one after a move."""

    chain_id: int
    member: str


class Bookmark(models.Model, frozen=True):
    """The other store's `stored` time, in microseconds, up to which all is imported. 0 at first."""

    stored_us: int


class WritingOperations:
    @operation("POST", "import")
    def import_statements(
        self,
        statements: Annotated[list[Raw], Meta(max_length=MOST_AT_ONCE)],
        dry_run: bool = False,
        contents: dict[str, bytes] | None = None,
    ) -> models.Imported:
        """Store each valid xAPI statement that the node lacks. One bad one refuses no other.

        `contents` has the content of their attachments, by SHA-2 sum in lower case.
        """

    @operation("POST", "catalogue")
    def publish(
        self, items: Annotated[list[Item], Meta(max_length=MOST_AT_ONCE)]
    ) -> models.Published:
        """Publish resources and links to every member."""

    @operation("GET", "import/names", FAMILY)
    def name_owner(self) -> NameOwner:
        """The chain and member in the IRIs that this node makes of short names."""

    @operation("GET", "import/bookmarks/{key}")
    def bookmark(self, key: Name) -> Bookmark:
        """How far an import from another Learning Record Store has got."""

    @operation("PUT", "import/bookmarks/{key}")
    def set_bookmark(self, key: Name, stored_us: Number) -> Bookmark:
        """Note how far an import from another Learning Record Store has got."""
