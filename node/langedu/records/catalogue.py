"""The public catalogue: resources, and the links of their graph.

The limits are checked whenever msgspec decodes or converts an item.
"""

from typing import Annotated

from msgspec import Meta, Struct

Iri = Annotated[str, Meta(max_length=4096, pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20\x7f]+\Z")]
Label = Annotated[str, Meta(min_length=1, max_length=512)]
Text = Annotated[str, Meta(max_length=100_000)]


class Resource(Struct, frozen=True, tag="resource", omit_defaults=True, forbid_unknown_fields=True):
    id: Iri
    title: Annotated[str, Meta(max_length=2000)] = ""
    description: Text = ""
    topics: Annotated[tuple[Label, ...], Meta(max_length=4096)] = ()
    attributes: Annotated[dict[Label, Text], Meta(max_length=128)] = {}

    @property
    def key(self) -> str:
        """A publisher's later item with the same key replaces the earlier."""
        return self.id


class Link(Struct, frozen=True, tag="link", forbid_unknown_fields=True):
    head: Iri
    relation: Label
    tail: Iri

    @property
    def key(self) -> str:
        """IRIs hold no spaces, so this is no other link's key, and no resource's."""
        return f"{self.head} {self.relation} {self.tail}"


Item = Resource | Link
