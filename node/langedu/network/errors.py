"""Why a link was not made, or ended."""

from langedu.errors import ForbiddenError, UnavailableError


class LinkLostError(UnavailableError):
    """The connection ended, or the peer stopped following the protocol."""


class RefusedError(ForbiddenError):
    """One side will not have the other as a peer."""
