"""/api/openapi.json, made from the SDK's operations."""

import inspect
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from langedu.api.http import json_response
from langedu.errors import STATUSES
from langedu.runtime.node import Node
from langedu.sdk import operations
from langedu.sdk.operation import Operation, Problem

Schema = dict[str, Any]

_SCHEMAS = "#/components/schemas/"


def install(app: web.Application, node: Node) -> None:
    async def serve(request: web.Request) -> web.Response:
        return json_response(document())

    app.router.add_get("/api/openapi.json", serve)


def all_operations() -> list[Operation[..., Any]]:
    members = inspect.getmembers(operations.Operations)
    return [member for _, member in members if isinstance(member, Operation)]


@cache
def document() -> bytes:
    declared = all_operations()
    types = [t for o in declared for t in (o.url_arguments, o.body_arguments, o.answer)]
    (problem, *references), schemas = msgspec.json.schema_components(
        [Problem, *types], ref_template=_SCHEMAS + "{name}"
    )
    paths: dict[str, Schema] = {}
    for index, operation in enumerate(declared):
        in_url, in_body, answer = references[3 * index : 3 * index + 3]
        url_schema, body_schema = (
            schemas.pop(each["$ref"].removeprefix(_SCHEMAS)) for each in (in_url, in_body)
        )
        described = _describe(operation, url_schema, body_schema, answer)
        paths.setdefault(operation.path, {})[operation.method.lower()] = described
    content = {
        "openapi": "3.1.0",
        "info": {
            "title": "LangEdu",
            "version": version("langedu"),
            "description": "A learner is named as its user wrote it. /xapi and /rpc follow "
            "the xAPI and Ethereum JSON-RPC specifications, and are not described here.",
        },
        "security": [{"basic": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            "securitySchemes": {"basic": {"type": "http", "scheme": "basic"}},
            "responses": {
                str(status): {"description": HTTPStatus(status).phrase, **_as_json(problem)}
                for status in STATUSES.values()
            },
            "schemas": schemas,
        },
    }
    # JSON Schema's patterns are JavaScript's, where the very end of the text is `$`.
    return msgspec.json.encode(content).replace(rb'\\Z"', b'$"')


def _describe(
    operation: Operation[..., Any], in_url: Schema, in_body: Schema, answer: Schema
) -> Schema:
    callers = ", ".join(str(who.name).lower() for who in operation.who)
    described = {
        "operationId": operation.name,
        "summary": (operation.__doc__ or "").partition("\n")[0],
        "description": f"{operation.__doc__}\n\nOpen to: {callers}.",
        "parameters": [
            {
                "name": name,
                "in": "path" if name in operation.in_path else "query",
                "required": name in operation.in_path or name in in_url["required"],
                "schema": _without_null(schema),
            }
            for name, schema in in_url["properties"].items()
        ],
        "responses": {
            "200": {"description": "OK", **_as_json(answer)},
            **{str(s): {"$ref": f"#/components/responses/{s}"} for s in sorted(STATUSES.values())},
        },
    }
    if operation.method == "GET":
        return described
    return described | {"requestBody": {"required": True, **_as_json(in_body)}}


def _without_null(schema: Schema) -> Schema:
    """A URL cannot say null: the parameter is left out."""
    options = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    return options[0] if len(options) == 1 else schema


def _as_json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
