"""Who is calling: HTTP Basic, checked against the operator and the hosted guardians."""

from dataclasses import dataclass
from hmac import compare_digest

from aiohttp import BasicAuth, hdrs, web

from langedu.errors import UnauthenticatedError
from langedu.records.statements import Account, Agent
from langedu.runtime.family.guardians import Guardian, Household
from langedu.runtime.family.hosting import Guest
from langedu.runtime.node import Node
from langedu.sdk.operation import Who


@dataclass(frozen=True)
class Caller:
    node: Node
    who: Who
    username: str
    guardian: Guardian
    """Whose keys open records for this caller: a guest's own, or else the node's."""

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

    async def admit(self, request: web.Request) -> Caller:
        try:
            username, password, _ = BasicAuth.decode(request.headers[hdrs.AUTHORIZATION], "utf-8")
        except (KeyError, ValueError):
            raise UnauthenticatedError("give a username and password, by HTTP Basic") from None
        if username == self._operator.username:
            if compare_digest(password.encode(), self._operator.password.encode()):
                return Caller(self._node, Who.OPERATOR, username, self._household)
        elif guest := await Guest.sign_in(self._node, username, password):
            return Caller(self._node, Who.GUARDIAN, username, guest)
        raise UnauthenticatedError("the username or the password is wrong")


GATE = web.AppKey("gate", Gate)
