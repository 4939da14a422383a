"""JSON-RPC 2.0 over HTTP: who may ask, batches, limits and error codes."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import msgspec
from aiohttp import web
from msgspec import NODEFAULT, UNSET, Struct, UnsetType

from langedu.api.callers import GATE
from langedu.api.http import json_response, read_body
from langedu.api.rpc.methods import Methods
from langedu.api.rpc.relay import Relay
from langedu.api.rpc.simulator import Simulator
from langedu.api.rpc.values import Json, from_hex, to_hex
from langedu.api.rpc.worker import Setup
from langedu.errors import (
    BusyError,
    ForbiddenError,
    InvalidError,
    LangEduError,
    TooLargeError,
    UnavailableError,
)
from langedu.evm.reverts import RevertedError
from langedu.records.nesting import check_nesting
from langedu.runtime.node import Node
from langedu.sdk.operation import Who

MAX_REQUEST_BYTES = 4 * 2**20
MAX_BATCH = 100
"""As many as ethers puts in one."""
MAX_ANSWER_BYTES = 32 * 2**20

_PARSE_ERROR, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_REVERTED, _REFUSED, _UNAVAILABLE, _LIMIT_EXCEEDED = 3, -32000, -32002, -32005


class _Call(Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: list[Any] | dict[str, Any] | None = None
    id: int | float | str | UnsetType | None = UNSET


class _Method:
    def __init__(self, function: Callable[..., Awaitable[object]]) -> None:
        self.function = function
        fields = [
            (name, each.annotation, NODEFAULT if each.default is each.empty else each.default)
            for name, each in inspect.signature(function).parameters.items()
        ]
        self.parameters = msgspec.defstruct(
            "Parameters", fields, array_like=True, forbid_unknown_fields=True
        )


class Endpoint:
    def __init__(self, node: Node) -> None:
        self._relay = Relay(node)
        self._simulator = Simulator(Setup(str(node.home.database), node.spec))
        methods = Methods(node, self._relay, self._simulator)
        self._methods = {
            name: _Method(getattr(methods, name)) for name in vars(Methods) if name[0] != "_"
        }

    async def close(self, _: web.Application) -> None:
        await self._simulator.stop()

    async def serve(self, request: web.Request) -> web.Response:
        caller = await request.config_dict[GATE].admit(request)
        if caller.who is not Who.OPERATOR:
            raise ForbiddenError("only the node's operator may use /rpc")
        # Another site's form can carry a remembered password, but cannot set this type.
        if request.content_type != "application/json":
            raise InvalidError("send Content-Type: application/json")
        body = await read_body(request)
        if len(body) > MAX_REQUEST_BYTES:
            return _refusal(_LIMIT_EXCEEDED, f"a request has {MAX_REQUEST_BYTES:,} bytes at most")
        try:
            check_nesting(body)
            document = msgspec.json.decode(body)
        except (TooLargeError, msgspec.DecodeError, UnicodeError) as error:
            return _refusal(_PARSE_ERROR, str(error))
        is_batch = isinstance(document, list)
        if is_batch and not 0 < len(document) <= MAX_BATCH:
            return _refusal(_INVALID_REQUEST, f"a batch has from 1 to {MAX_BATCH} calls")
        answers = await self._answer_all(document if is_batch else [document])
        if not answers:
            return web.Response(status=204)
        return json_response(answers if is_batch else answers[0])

    async def _answer_all(self, items: list[object]) -> list[msgspec.Raw]:
        answers, sent, room = [], [], MAX_ANSWER_BYTES
        for item in items:
            try:
                call = msgspec.convert(item, _Call)
            except msgspec.ValidationError as error:
                answers.append(_encode(None, _error(_INVALID_REQUEST, str(error))))
                continue
            if room > 0:
                outcome = await self._perform(call)
            else:
                outcome = _error(_LIMIT_EXCEEDED, "the batch's answer is full: ask again for this")
            if call.method == Methods.eth_sendRawTransaction.__name__ and "result" in outcome:
                sent.append(from_hex(outcome["result"]))
            if call.id is not UNSET:
                answers.append(_encode(call.id, outcome))
                room -= len(answers[-1])
            await asyncio.sleep(0)
        if sent:
            await self._relay.hold(sent)
        return answers

    async def _perform(self, call: _Call) -> Json:
        if (method := self._methods.get(call.method)) is None:
            return _error(_NO_METHOD, f"the method {call.method[:64]} does not exist")
        try:
            arguments = msgspec.convert(call.params or [], method.parameters)
        except msgspec.ValidationError as error:
            return _error(_INVALID_PARAMS, f"invalid parameters: {error}")
        try:
            return {"result": await method.function(*msgspec.structs.astuple(arguments))}
        except RevertedError as error:
            return _error(_REVERTED, f"execution reverted: {error}", data=to_hex(error.data))
        except (TooLargeError, BusyError) as error:
            return _error(_LIMIT_EXCEEDED, str(error))
        except UnavailableError as error:
            return _error(_UNAVAILABLE, str(error))
        except LangEduError as error:
            return _error(_REFUSED, str(error))


def _error(code: int, message: str, **more: str) -> Json:
    return {"error": {"code": code, "message": message, **more}}


def _encode(call_id: object, outcome: Json) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode({"jsonrpc": "2.0", "id": call_id, **outcome}))


def _refusal(code: int, message: str) -> web.Response:
    return json_response(_encode(None, _error(code, message)))
