"""Where a node listens."""

from urllib.parse import urlsplit

from langedu.errors import InvalidError


def split_endpoint(endpoint: str) -> tuple[str, int]:
    """The host and port of `192.0.2.1:4001`, `[2001:db8::1]:4001` or `school.example:4001`."""
    problem = InvalidError(f"{endpoint!r} is not an endpoint; write host:port or [IPv6]:port")
    try:
        parts = urlsplit(f"//{endpoint}")
        host, port = parts.hostname, parts.port
        if not host or not port or parts.netloc != endpoint or "@" in endpoint:
            raise problem
        host.encode("idna")  # The resolver does this too, and fails on an empty or long label.
    except ValueError:
        raise problem from None
    return host, port
