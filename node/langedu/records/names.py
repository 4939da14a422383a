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
_LOCAL = re.compile(r"langedu://[^/]*/(?P<source>[^/|]*)(?:/(?P<name>[^/|]*)$|\||$)")
_EMAIL = re.compile(r"[^\s@:/]+@[^\s@:/.]+(?:\.[^\s@:/.]+)+")
_KEY_PREFIXES = ("mailto:", "sha1:", "openid:")


def agent_key(agent: Identity) -> str | None:
    """One string for each identifier, and never the same for two. None for an anonymous group."""
    if agent.account:
        return f"{_escape(agent.account.home_page)}|{agent.account.name}"
    if agent.mbox:
        return _escape(agent.mbox)
    if agent.mbox_sha1sum:
        return f"sha1:{agent.mbox_sha1sum.lower()}"
    if agent.openid:
        prefix = "openid:" if agent.openid.startswith(_KEY_PREFIXES) else ""
        return prefix + _escape(agent.openid)
    return None


def _escape(iri: str) -> str:
    """Leave no `|`, so that a key's first one always ends an account's home page."""
    return iri.replace("\\", "\\\\").replace("|", "\\!")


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

    def agent(self, name: str) -> Agent:
        if MBOX.matches(name):
            return Agent(mbox=name)
        if _EMAIL.fullmatch(name) and MBOX.matches(f"mailto:{name}"):
            return Agent(mbox=f"mailto:{name}")
        if is_global(name) and URI.matches(name):
            return Agent(openid=name)
        return Agent(account=Account(self.home_page, name))

    def resource(self, name: str) -> str:
        return name if is_global(name) else f"{self.home_page}/{quote(name, safe='')}"


def short_name(key_or_iri: str) -> str:
    """What the user wrote, from an agent's key or a resource's IRI."""
    home_page, bar, name = key_or_iri.partition("|")
    # An account's home page has no query, where tools leave `|` unescaped in an activity's IRI.
    if bar and "?" not in home_page:
        return name
    local = _LOCAL.match(key_or_iri)
    if local and local["name"]:
        return unquote(local["name"])
    return key_or_iri.removeprefix("mailto:")


def source_of(key_or_iri: str) -> str:
    """The `--source` that a short name was imported under; empty for any other name."""
    local = _LOCAL.match(key_or_iri)
    return unquote(local["source"]) if local else ""
