"""Made-up statements and files."""

import json

from langedu.records.importing import ImportOptions, Row, read_records
from langedu.records.names import Namespace

SCHOOL = Namespace("test", "school")
ID = "0f4fedbe-2227-415f-8553-40731a627171"
ANN = {"mbox": "mailto:ann@example.org"}
BOB = {"account": {"homePage": "https://example.org", "name": "bob"}}
VERB = {"id": "https://example.org/read"}
BOOK = {"id": "https://example.org/book"}


def statement(**fields):
    return {"actor": ANN, "verb": VERB, "object": BOOK, **fields}


def encoded(value):
    return json.dumps(value).encode()


def outcomes(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(path, ImportOptions(SCHOOL, **options)))


def only(kind, found):
    return [each for each in found if isinstance(each, kind)]


def records(path, content=None, **options):
    return [json.loads(row.statement) for row in only(Row, outcomes(path, content, **options))]
