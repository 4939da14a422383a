"""Where a password may be sent, and how to connect there."""

import ssl
from ipaddress import ip_address
from typing import Any

import httpx

from langedu.errors import InvalidError


def checked_url(text: str, *, allow_http: bool = False, or_else: str = "") -> httpx.URL:
    """No error repeats the text, which may hold a password."""
    try:
        url = httpx.URL(text.strip())
        is_web = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16
        url.raw_host.decode().encode("idna")  # as the resolver will, failing on an empty label
    except (httpx.InvalidURL, UnicodeError):
        is_web = False
    if not is_web:
        raise InvalidError("write the URL like https://lrs.example.org/xapi")
    if url.userinfo or url.query or url.fragment:
        raise InvalidError("the URL must hold no username, password, query or fragment")
    if url.scheme == "http" and not (allow_http or is_loopback(url.host)):
        raise InvalidError(
            f"http:// would carry the password and the records to {url.host} in the clear: "
            f"use https://{or_else}"
        )
    return url


def without_ending(url: httpx.URL, ending: str) -> str:
    return str(url).rstrip("/").removesuffix(ending)


def connection_settings(url: httpx.URL, ca_file: str | None) -> dict[str, Any]:
    """Arguments for an httpx client of this one origin."""
    verify: ssl.SSLContext | bool = True
    if url.scheme == "http":
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # spares loading the public authorities
    elif ca_file:
        try:
            verify = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InvalidError(f"{ca_file} is not a file of PEM certificates ({error})") from None
    # Children's records should not pass in the clear through a proxy set up for something else.
    return {"verify": verify, "trust_env": url.scheme == "https" and not is_loopback(url.host)}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
