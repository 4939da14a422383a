"""A table of resources, and a table of the links between them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from langedu.records.catalogue import Item, Link, Resource
from langedu.records.formats import FieldError
from langedu.records.importing.events import clean_name
from langedu.records.importing.files import TextFile, reading, zip_members
from langedu.records.importing.outcomes import Rejected
from langedu.records.importing.plain import RESOURCE_HEADERS
from langedu.records.importing.tables import Cells, Layout, Table, text_table, workbook_table
from langedu.records.names import Namespace

_RESOURCES = Layout(
    "resources",
    required={"resource": RESOURCE_HEADERS.replace("resource_id", "resource_id id iri") + " url"},
    optional={
        "title": "title name resource_name",
        "description": "description summary",
        "topics": "topics topic tags keywords subjects",
    },
)
_GRAPH = Layout(
    "graph",
    required={
        "head": "head source from subject",
        "relation": "relation predicate relationship type",
        "tail": "tail target to object",
    },
    optional={},
)


def read_catalogue(
    resources_path: Path | None,
    graph_path: Path | None,
    namespace: Namespace,
    encoding: str | None = None,
) -> Iterator[Item | Rejected]:
    """Resources, then links. A problem with either file as a whole raises before the first."""
    jobs: list[tuple[Path, Table, Callable[[Table, Cells, Namespace], Item]]] = []
    for path, layout, build in (
        (resources_path, _RESOURCES, _resource),
        (graph_path, _GRAPH, _link),
    ):
        if path is not None:
            with reading(path):
                if zip_members(path):
                    table = workbook_table(path, [layout], {})
                else:
                    table = text_table(TextFile(path, encoding), [layout], {})
                for _ in table.rows():  # so that damage shows before any item
                    pass
            jobs.append((path, table, build))
    for path, table, convert in jobs:
        with reading(path):
            for line, cells in table.rows():
                try:
                    yield convert(table, cells, namespace)
                except FieldError as error:
                    where = f" (in {path.name})" if len(jobs) > 1 else ""
                    fault = FieldError(error.field, error.reason + where)
                    yield table.rejected(line, fault, cells)


def _resource(table: Table, cells: Cells, namespace: Namespace) -> Item:
    cells = [unicodedata.normalize("NFC", cell) for cell in cells]
    row = table.fields(cells)
    others = {"_".join(name.lower().split()): cells[i] for i, name in table.unused().items()}
    topics = (topic.strip() for topic in re.split(r"[|;]", row.get("topics", "")))
    return _within_limits(
        Resource,
        id=namespace.resource(clean_name(row["resource"], "resource")),
        title=row.get("title", ""),
        description=row.get("description", ""),
        topics=list(dict.fromkeys(filter(None, topics))),
        attributes={name: value for name, value in others.items() if value},
    )


def _link(table: Table, cells: Cells, namespace: Namespace) -> Item:
    head, relation, tail = (
        clean_name(table.fields(cells)[field], field) for field in _GRAPH.required
    )
    return _within_limits(
        Link, head=namespace.resource(head), relation=relation, tail=namespace.resource(tail)
    )


def _within_limits(kind: type[Item], **fields: Any) -> Item:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise FieldError.of(error) from None
