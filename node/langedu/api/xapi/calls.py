"""An xAPI request, whichever of the two syntaxes it came in."""

import re
from dataclasses import dataclass
from email.utils import formatdate
from hashlib import sha1

from aiohttp import hdrs, web
from multidict import CIMultiDict, MultiMapping

from langedu.api.callers import GATE, Caller
from langedu.api.http import read_body
from langedu.api.xapi.parameters import Parameters
from langedu.errors import ForbiddenError, InvalidError, TooLargeError
from langedu.records.formats import Format
from langedu.records.scopes import Scope
from langedu.records.statements import Version

VERSION = "X-Experience-API-Version"
MAX_FORM_BYTES = 4 * 2**20
LAST_SPOKEN = web.AppKey("the edition that each username last used", dict[str, Version])

_ANSWERING = web.RequestKey("the edition to answer in", Version)
_VERSIONS = re.compile(r"([12])\.0(?:\.[0-9A-Za-z.-]+)?")
_HEADER_VALUE = Format("a header's value", r"[\t -~]{0,8190}")
_FORM_HEADERS = {
    *("authorization", "content-type", "content-length", "if-match", "if-none-match"),
    VERSION.lower(),
}


@dataclass
class Call:
    request: web.Request
    caller: Caller
    version: Version
    method: str
    parameters: Parameters
    headers: MultiMapping[str]
    form_content: bytes | None

    async def body(self) -> bytes:
        return await read_body(self.request) if self.form_content is None else self.form_content

    def require(self, *any_of: Scope) -> None:
        if self.caller.scopes.isdisjoint(any_of):
            raise ForbiddenError(f"this needs a tool's credential with the scope {any_of[0]}")


def answering_version(request: web.Request) -> Version:
    return request.get(_ANSWERING) or _version_in(request.headers) or Version.V1


def _version_in(headers: MultiMapping[str]) -> Version | None:
    found = _VERSIONS.fullmatch(headers.get(VERSION, ""))
    return None if found is None else Version.V1 if found[1] == "1" else Version.V2


async def read_call(request: web.Request) -> Call:
    query = request.rel_url.raw_query_string.encode(errors="surrogateescape")
    method, parameters, content = request.method, Parameters.parse(query), None
    headers: MultiMapping[str] = request.headers
    if "method" in parameters:
        method = parameters.pop("method")
        if request.method != "POST" or parameters or method not in ("GET", "PUT", "POST", "DELETE"):
            raise InvalidError("method: POST a form with ?method=GET, PUT, POST or DELETE alone")
        parameters = await _read_form(request)
        headers = _take_headers(request, parameters)
        content = parameters.pop("content", "").encode()
    caller = await request.config_dict[GATE].sign_in(headers.get(hdrs.AUTHORIZATION, ""))
    version, spoken = _version_in(headers), request.config_dict[LAST_SPOKEN]
    if version is None:
        # Each edition wants this refusal to carry its own number, so give the caller's usual one.
        request[_ANSWERING] = spoken.get(caller.username, Version.V1)
        raise InvalidError(f"send the header {VERSION}: 1.0.3 or 2.0.0")
    spoken[caller.username] = version
    if content is not None and version is Version.V2:
        raise InvalidError("method: xAPI 2.0 has no alternate request syntax")
    return Call(request, caller, version, method, parameters, headers, content)


async def _read_form(request: web.Request) -> Parameters:
    """The form is decoded before anyone has signed in, so it has a lower limit."""
    if (request.content_length or 0) <= MAX_FORM_BYTES:
        form = await read_body(request)
        if len(form) <= MAX_FORM_BYTES:
            return Parameters.parse(form)
    raise TooLargeError(f"a form may have {MAX_FORM_BYTES:,} bytes")


def _take_headers(request: web.Request, form: Parameters) -> CIMultiDict[str]:
    headers = CIMultiDict(request.headers)
    headers.popall(hdrs.CONTENT_TYPE, None)
    # A browser adds a remembered password to another site's form, but never the version header.
    if VERSION not in headers:
        headers.popall(hdrs.AUTHORIZATION, None)
    for name in [name for name in form if name.lower() in _FORM_HEADERS]:
        _HEADER_VALUE.check(form[name], name)
        headers[name] = form.pop(name)
    return headers


def etag_of(content: bytes) -> str:
    """xAPI 1.0.3 prescribes SHA-1."""
    return sha1(content, usedforsecurity=False).hexdigest()


def tagged(content: bytes, content_type: str = "application/json") -> web.Response:
    headers = {"Content-Type": content_type, "ETag": f'"{etag_of(content)}"'}
    return web.Response(body=content, headers=headers)


def dated(response: web.Response, modified_us: int) -> web.Response:
    response.headers[hdrs.LAST_MODIFIED] = formatdate(modified_us // 10**6, usegmt=True)
    return response
