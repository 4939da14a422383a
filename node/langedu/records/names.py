"""Between the names that people write (`L17`, `510`) and xAPI's agents and IRIs."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, unquote

from langedu.records.formats import IRI, MBOX, URI
from langedu.records.statements import Account, Agent, Identity

UNDATED = "1970-01-01T00:00:00Z"
"""The timestamp of a row that has none: older than any real record."""

# `Unit:1` is a legal IRI too, so without `://` only schemes that tools really use count as global.
_GLOBAL = re.compile(
    r"[a-z][a-z0-9+.-]*://|(?:urn|mailto|tag|doi|did|uuid|[a-z-]+-v\d)\:", re.IGNORECASE
)
_LOCAL = re.compile(r"langedu://[^/ ]*/(?P<source>[^/ ]*)(?:/(?P<name>[^/ ]*)$| |$)")
_EMAIL = re.compile(r"[^\s@:/]+@[^\s@:/.]+(?:\.[^\s@:/.]+)+")
_KEY_PREFIXES = ("mailto:", "sha1:", "openid:")


def agent_key(agent: Identity) -> str | None:
    """One string for each identifier, and never the same for two. None for an anonymous group.

    No IRI holds a space, so the first one ends an account's home page and marks the key as one.
    An e-mail address is the same in any letter case, as it is to mail servers in practice.
    """
    if agent.account:
        return f"{agent.account.home_page} {agent.account.name}"
    if agent.mbox:
        return agent.mbox.lower()
    if agent.mbox_sha1sum:
        return f"sha1:{agent.mbox_sha1sum.lower()}"
    if agent.openid:
        return ("openid:" if agent.openid.startswith(_KEY_PREFIXES) else "") + agent.openid
    return None


def is_global(name: str) -> bool:
    """Whether a name is an IRI, which means the same to every member."""
    return bool(_GLOBAL.match(name) and IRI.matches(name))


@dataclass(frozen=True)
class Namespace:
    """Where short names belong: one member of one chain, and one of its sources of data."""

    chain_id: int | str
    member: str
    source: str = ""

    @cached_property
    def home_page(self) -> str:
        host = quote(f"{self.member}.{self.chain_id}", safe="")
        return f"langedu://{host}/{quote(self.source, safe='')}"

    def chain_of_namesake(self, iri: str) -> int | None:
        """The chain of a short name's IRI, if its member is called as this one is."""
        member = re.escape(quote(self.member, safe=""))
        found = re.match(rf"langedu://{member}\.([1-9][0-9]{{0,17}})/", iri)
        return int(found[1]) if found else None

    def agent(self, name: str) -> Agent:
        mbox = f"mailto:{name.lower()}" if _EMAIL.fullmatch(name) else name.lower()
        if MBOX.matches(mbox):
            return Agent(mbox=mbox)
        if is_global(name) and URI.matches(name):
            return Agent(openid=name)
        return Agent(account=Account(self.home_page, name))

    def resource(self, name: str) -> str:
        return name if is_global(name) else f"{self.home_page}/{quote(name, safe='')}"


def short_name(key_or_iri: str) -> str:
    """What the user wrote, from an agent's key or a resource's IRI."""
    _, is_account, name = key_or_iri.partition(" ")
    if is_account:
        return name
    local = _LOCAL.match(key_or_iri)
    if local and local["name"]:
        return unquote(local["name"])
    return key_or_iri.removeprefix("mailto:")


def source_of(key_or_iri: str) -> str:
    """The `--source` that a short name was imported under; empty for any other name."""
    local = _LOCAL.match(key_or_iri)
    return unquote(local["source"]) if local else ""
