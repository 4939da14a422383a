"""Expected failures. Each carries a message that says what to do; anything else is a bug."""


class LangEduError(Exception):
    """The base of every failure that is reported to a person or a peer."""


class InvalidError(LangEduError):
    """The input breaks a format or a rule, and will do so again."""


class TooLargeError(InvalidError):
    """The input is past a stated limit."""


class NotFoundError(LangEduError):
    """Nothing that the caller may read has that name."""


class ConflictError(LangEduError):
    """The input contradicts what is stored, or a name fits more than one thing."""


class ForbiddenError(LangEduError):
    """The caller may not do this."""


class UnavailableError(LangEduError):
    """It cannot be done now, and may succeed later."""


class UnauthenticatedError(LangEduError):
    """The caller has not shown who they are."""


class BusyError(UnavailableError):
    """The caller is going faster than is allowed, and should wait."""


STATUSES: dict[type[LangEduError], int] = {
    TooLargeError: 413,
    InvalidError: 400,
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    BusyError: 429,
    UnavailableError: 503,
}
"""How each travels over HTTP. A subclass comes before its base."""
