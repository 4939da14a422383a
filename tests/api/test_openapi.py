import inspect
import json
from typing import get_type_hints

import httpx
import pytest
from jsonschema import Draft202012Validator
from msgspec import Raw
from msgspec.structs import fields
from openapi_spec_validator import validate

from langedu.api.handlers import ALL
from langedu.api.openapi import all_operations, document
from langedu.records.catalogue import Resource
from langedu.sdk.operations import Operations
from tests.harness import statement

DOCUMENT = json.loads(document())


def test_the_document_is_valid_and_lists_every_operation_once():
    validate(DOCUMENT)
    listed = [each["operationId"] for path in DOCUMENT["paths"].values() for each in path.values()]
    assert sorted(listed) == sorted(operation.name for operation in ALL)
    assert b"\\\\Z" not in document()


@pytest.mark.parametrize("operation", all_operations(), ids=lambda operation: operation.name)
def test_the_handler_takes_and_returns_what_is_declared(operation):
    handler = ALL[operation]
    caller = next(iter(inspect.signature(handler).parameters))
    declared = get_type_hints(operation.url_arguments) | get_type_hints(operation.body_arguments)
    written = {name: kind for name, kind in get_type_hints(handler).items() if name != caller}
    assert written == declared | {"return": operation.answer or type(None)}
    assert operation.__doc__


def test_real_answers_fit_their_schemas(solo):
    assert httpx.get(f"{solo.url}/api/openapi.json", trust_env=False).json() == DOCUMENT
    client, ana = solo.client(), "ana@example.org"

    def check(operation, *arguments, status=200):
        request = operation.request(*arguments)
        response = client.http.request(
            request.method, request.path, params=request.query, content=request.body
        )
        assert response.status_code == status, response.text
        described = DOCUMENT["paths"][operation.path][operation.method.lower()]["responses"]
        answer = (described | DOCUMENT["components"]["responses"])[str(status)]
        schema = answer["content"]["application/json"]["schema"]
        Draft202012Validator(DOCUMENT | schema).validate(response.json())
        return response.json()

    check(Operations.import_statements, [Raw(json.dumps(statement())), Raw(b"{}")])
    check(Operations.publish, [Resource("https://example.org/lesson-2", "Two")])
    client.wait_until_final()
    check(Operations.claim, check(Operations.invite, ana)["code"])
    for operation in all_operations():
        needs = [f.name for f in fields(operation.url_arguments) if f.required]
        if operation.method == "GET" and needs in ([], ["learner"], ["height"]):
            check(operation, *({"learner": ana, "height": 1}[name] for name in needs))
    check(Operations.erase, ana)
    check(Operations.records, ana, status=404)
