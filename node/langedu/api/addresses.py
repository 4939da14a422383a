"""Where a request comes from, as the limits count it."""

from functools import lru_cache
from ipaddress import IPv6Address, IPv6Network, ip_address

from aiohttp import hdrs, web


def address_of(request: web.Request, *, behind_proxy: bool) -> str:
    if behind_proxy and (forwarded := request.headers.getall(hdrs.X_FORWARDED_FOR, None)):
        # The proxy wrote the last entry. The client may have made up any before it.
        return subscriber(forwarded[-1].rpartition(",")[2].strip()[:64])
    return subscriber(request.remote or "")


@lru_cache(maxsize=4_096)
def subscriber(host: str) -> str:
    """An IPv4 address, or an IPv6 /64, since one household has all of that."""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
