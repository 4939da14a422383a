"""xAPI timestamps as microseconds since the epoch, and back."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from langedu.errors import InvalidError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_FIRST = (datetime.min.replace(tzinfo=UTC) - EPOCH) // MICROSECOND
_LAST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MICROSECOND

# fromisoformat alone takes bare dates, any separator, and the offset -00:00 that ISO 8601 forbids.
_is_timestamp = re.compile(
    r"\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)[Tt ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?"
    r"(?:[Zz]|(?!-00(?::?00)?$)[+-]\d\d(?::?[0-5]\d)?)?",
    re.ASCII,
).fullmatch
_LEAP_SECOND = re.compile(r"(?<=:\d\d):60")


# A statement's timestamp is parsed to validate it, and at once again to index it.
@lru_cache(maxsize=2)
def parse_time(text: str) -> int:
    """Microseconds since the epoch. A time with no offset is taken as UTC."""
    if _is_timestamp(text):
        try:
            moment = datetime.fromisoformat(
                _LEAP_SECOND.sub(":59", text.upper()) if ":60" in text or "z" in text else text
            )
        except ValueError:
            pass
        else:
            if moment.tzinfo is None:
                moment = moment.replace(tzinfo=UTC)
            microseconds = (moment - EPOCH) // MICROSECOND
            if _FIRST <= microseconds <= _LAST:
                return microseconds
    raise InvalidError(f"{text[:60]!r} is not an ISO 8601 time such as 2024-03-29T20:32:32Z")


def format_time(microseconds: int) -> str:
    """UTC, to the millisecond, or to the microsecond where that says more."""
    moment = EPOCH + MICROSECOND * microseconds
    return (
        moment.isoformat("T", "microseconds" if microseconds % 1000 else "milliseconds")[:-6] + "Z"
    )


def datetime_of(microseconds: int) -> datetime:
    """The moment in UTC. One past the year 9999, as a contract may hold, is the last there is."""
    return EPOCH + MICROSECOND * min(microseconds, _LAST)
