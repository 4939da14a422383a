"""Imported records and the catalogue."""

from msgspec import Raw

from langedu.records.catalogue import Item
from langedu.sdk import models
from langedu.sdk.operation import operation


class WritingOperations:
    @operation("POST", "import")
    def import_statements(self, statements: list[Raw]) -> models.Imported:
        """Store each valid xAPI statement that the node lacks. One bad one refuses no other."""

    @operation("POST", "catalogue")
    def publish(self, items: list[Item]) -> models.Published:
        """Publish resources and links to every member."""
