"""Who is calling: HTTP Basic, checked against the operator, the tools and the hosted guardians."""

from dataclasses import dataclass
from hmac import compare_digest

from aiohttp import BasicAuth, hdrs, web

from langedu.errors import ForbiddenError, UnauthenticatedError
from langedu.records.scopes import Scope, with_included
from langedu.records.statements import Account, Agent
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.family.hosting import Guest
from langedu.runtime.node import Node
from langedu.sdk.operation import Who
from langedu.store.tools import Tools, is_tool

_EVERY_SCOPE = frozenset(Scope)


@dataclass(frozen=True)
class Caller:
    node: Node
    who: Who
    username: str
    keyholder: Guardian | None
    scopes: frozenset[Scope] = frozenset()
    """What the caller may do on /xapi."""
    h5p: bool = False

    @property
    def guardian(self) -> Guardian:
        """Whose keys open records for this caller: a guest's own, or else the node's."""
        if self.keyholder is None:
            raise ForbiddenError("a tool's credential is for /xapi")
        return self.keyholder

    def require(self, allowed: Who) -> None:
        """Outside /xapi, a tool may only watch the node, and needs a scope for that."""
        if self.who not in allowed or (self.who is Who.TOOL and Scope.MONITOR not in self.scopes):
            raise ForbiddenError(f"{self.username} may not do this")

    @property
    def authority(self) -> Agent:
        """What xAPI says vouches for this caller's statements."""
        home_page = f"langedu://{self.node.spec.chain_id}/members/{self.node.member}"
        return Agent(object_type="Agent", account=Account(home_page, self.username))


class Gate:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._operator = node.home.operator()
        self._household = Household(node)
        self._tools = Tools(node.store.db)

    async def admit(self, request: web.Request) -> Caller:
        return await self.sign_in(request.headers.get(hdrs.AUTHORIZATION, ""))

    async def sign_in(self, authorization: str) -> Caller:
        node = self._node
        try:
            username, password, _ = BasicAuth.decode(authorization, "utf-8")
        except ValueError:
            raise UnauthenticatedError("give a username and password, by HTTP Basic") from None
        if username == self._operator.username:
            if compare_digest(password.encode(), self._operator.password.encode()):
                return Caller(node, Who.OPERATOR, username, self._household, _EVERY_SCOPE)
        elif is_tool(username):
            if tool := self._tools.sign_in(username, password):
                return Caller(node, Who.TOOL, username, None, with_included(tool.scopes), tool.h5p)
        elif guest := await Guest.sign_in(node, username, password):
            return Caller(node, Who.GUARDIAN, username, guest)
        raise UnauthenticatedError("the username or the password is wrong")


GATE = web.AppKey("gate", Gate)
