"""A column of dates as people write them. The whole column decides what one cell cannot."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple
from zoneinfo import ZoneInfo

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.importing.options import DateOrder, ImportOptions
from langedu.records.importing.outcomes import Notice
from langedu.records.times import EPOCH, MICROSECOND, parse_time

_is_exact = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|\+\d\d:\d\d)").fullmatch
_CLOCK = re.compile(
    r"(?:t|(?<![\d:]))(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<part>[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*\(?(?P<zone>(?:z|utc|mes?z|(?!oct|sept|sat)[a-z]{2,4}t)\b)?"
    r"\s*(?P<offset>[+-]\d\d?(?::?\d\d)?)?\)?(?P<remark>\s*\(.*\))?"
)
_DOTTED = re.compile(r"(\d\D*\s\d\d?)[.h](\d\d)(?:\.(\d\d))?(?![\d.])")
_WHOLE_HOUR = re.compile(r"(?<![\d:.])\d\d?(?=\s*[ap]\.?m\b)")
_SPAN = re.compile(r"(?<![\dt:])(\d\d?:\d\d)(?:-|\s*\u2013\s*| - | to )(\d\d?)(?::(\d\d)|$)")
# Only abbreviations with one meaning: CST, IST, BST and others have several.
_HOURS_AHEAD = (
    {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2}
    | {"eet": 2, "eest": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
    | {"nzst": 12, "nzdt": 13, "edt": -4, "mdt": -6, "pdt": -7}
)
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?")
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_FILLER = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|at|of|uhr|[年月日]")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_LONGEST = 100


class _Written(NamedTuple):
    """What one cell says. `days` has a date for each order in which it can be read."""

    days: dict[DateOrder, date]
    clock: time | None
    zone: tzinfo | None
    abbreviation: str = ""
    """Of a zone, where it has several meanings."""
    end: time | None = None
    """Of a span such as 09:00-10:00, which may instead be an offset from UTC."""


class DateColumn:
    """Made from every cell of a column, it raises unless they can be read in one way only."""

    def __init__(
        self,
        cells: Iterable[tuple[int, str]],
        options: ImportOptions,
        orders: Iterable[DateOrder] = DateOrder,
    ) -> None:
        self.notices: list[Notice] = []
        self._zone = _named_zone(options.timezone) if options.timezone else None
        possible = {DateOrder(options.date_order)} if options.date_order else set(orders)
        differ: dict[tuple[DateOrder, ...], str] = {}
        zoneless, has_spans = "", False
        for line, text in cells:
            if _is_exact(text) or not (written := _read(text)):
                continue
            where = f"line {line}: {text!r}"
            has_spans |= written.end is not None
            if not written.zone and not self._zone:
                if written.clock is not None:
                    zoneless = zoneless or where
                elif not self.notices:
                    self.notices.append(Notice("Dates with no time are kept as 00:00 UTC."))
            if not options.date_order:
                for pair in combinations(DateOrder, 2):
                    if written.days.get(pair[0]) != written.days.get(pair[1]):
                        differ.setdefault(pair, where)
                possible &= written.days.keys()
        problems = []
        doubts = [where for pair, where in differ.items() if possible.issuperset(pair)]
        if doubts or not possible:
            where, choices = (doubts or [*differ.values()])[0], sorted(possible or DateOrder)
            problems.append(
                f"{where} leaves the order of day and month in doubt: "
                f"give --date-order {' or '.join(choices)}"
            )
        if zoneless:
            problems.append(f"{zoneless} has no time zone: give --timezone, such as Europe/Paris")
        if problems:
            raise InvalidError("; ".join(problems))
        self._order = min(possible)
        if has_spans:
            self.notices.append(
                Notice("Times such as 09:00-10:00 are read as the first of the two.")
            )
        if differ:
            self.notices.append(Notice(f"Dates fit one order only, and are read as {self._order}."))

    def microseconds(self, text: str) -> int:
        with suppress(InvalidError):
            if _is_exact(text):
                return parse_time(text)
        written = _read(text)
        if not written or self._order not in written.days:
            raise FieldError("timestamp", f"{text[:60]!r} is not a date such as 2024-03-29 20:32")
        zone = written.zone or self._zone or UTC
        moment = datetime.combine(written.days[self._order], written.clock or time(), zone)
        if written.abbreviation and moment.tzname() != written.abbreviation:
            moment = moment.replace(fold=1)
            if moment.tzname() != written.abbreviation:
                raise FieldError(
                    "timestamp",
                    f"{written.abbreviation} is not the time of {zone} on that day: "
                    "give the --timezone that it stands for",
                )
        if (end := written.end) and end <= moment.time():
            as_offset = -timedelta(hours=end.hour, minutes=end.minute)
            if moment.utcoffset() != as_offset:
                raise FieldError(
                    "timestamp",
                    f"{text!r} may be a span or have an offset: keep only its start, "
                    f"or give --timezone=-{end:%H:%M}",
                )
        return (moment - EPOCH) // MICROSECOND


def is_clock(text: str) -> bool:
    """Whether a cell is a time of day, in any spelling."""
    written = _read(f"2000-01-01 {text}")
    return written is not None and written.clock is not None


def _named_zone(name: str) -> tzinfo:
    try:
        return _offset(name.lower()) or (UTC if name.lower() == "utc" else ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        raise InvalidError(
            f"--timezone {name} is unknown: give a name such as Europe/Paris or UTC, or +08:00"
        ) from None


def _offset(text: str) -> tzinfo | None:
    found = _OFFSET.fullmatch(text)
    return found and time.fromisoformat(f"00:00{found[1]}{found[2]:0>2}:{found[3] or '00'}").tzinfo


@lru_cache(maxsize=256)
def _read(text: str) -> _Written | None:
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text)
    try:
        written = _read_number(text) if _NUMBER.fullmatch(text) else _read_words(text.lower())
    except (ValueError, OverflowError):
        return None
    return written if written.days else None


def _read_number(text: str) -> _Written:
    number = Decimal(text.replace(",", "."))
    digits = len(str(int(number)))
    zone = None
    if digits in (9, 10, 12, 13, 16):  # Unix time in seconds, milliseconds or microseconds
        scale = 10**6 if digits <= 10 else 10**3 if digits <= 13 else 1
        if digits == 12 and text.startswith(("19", "20")):
            raise ValueError("may as well be a date and time with no separators")
        moment, zone = EPOCH + int(number * scale) * MICROSECOND, UTC
    elif 30_000 < number < 60_000:  # a spreadsheet's count of days
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    elif len(text) == 8:
        return _Written(_days(f"{text[:4]}-{text[4:6]}-{text[6:]}"), None, None)
    else:
        raise ValueError("not a date")
    clock = moment.time() if zone or number % 1 else None
    return _Written(dict.fromkeys(DateOrder, moment.date()), clock, zone)


def _read_words(text: str) -> _Written:
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)(.*)", text):
        text = "{}-{}-{} {}:{}:{}{}".format(*compact.groups())
    if ":" not in text:
        text = _DOTTED.sub(lambda dotted: ":".join(filter(None, dotted.groups())), text, 1)
    text, end = _WHOLE_HOUR.sub(r"\g<0>:00", text), None
    if span := _SPAN.search(text):
        text, end = text.replace(span[0], span[1]), time(int(span[2]), int(span[3] or 0))
    found = _CLOCK.search(text)
    if not found:
        return _Written(_days(text), None, None)
    if end and found["half"]:
        raise ValueError("the start of the span may be in the other half of the day")
    hour = int(found["hour"])
    if found["half"]:
        if hour > 12:
            raise ValueError("not a 12-hour time")
        hour = hour % 12 + 12 * (found["half"] == "p")
    part = int((found["part"] or ".")[1:7].ljust(6, "0"))
    clock = time(hour, int(found["minute"]), int(found["second"] or 0), part)
    zone, name = None, found["zone"] or ""
    if found["offset"]:
        if _HOURS_AHEAD.get(name or "utc") != 0:
            raise ValueError("an offset from another zone than UTC")
        zone = _offset(found["offset"])
    elif name in _HOURS_AHEAD:
        zone = timezone(timedelta(hours=_HOURS_AHEAD[name]))
    elif found["remark"] and not name:
        raise ValueError("the remark may name a zone")
    days = _days(f"{text[: found.start()]} {text[found.end() :]}")
    return _Written(days, clock, zone, "" if zone else name.upper(), end)


@lru_cache(maxsize=1024)
def _days(text: str) -> dict[DateOrder, date]:
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d]+", text) if not _FILLER.fullmatch(word)]
    if len(words) == 1 and words[0] in _MONTH_OF and len(numbers) == 2:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        readings = dict.fromkeys(DateOrder, (year, str(_MONTH_OF[words[0]]), day))
        if re.fullmatch(rf"\s*\d\d\W*{words[0]}\W*\d\d\s*", text):
            readings[DateOrder.YMD] = (day, str(_MONTH_OF[words[0]]), year)
    elif words or len(numbers) != 3:
        return {}
    else:
        a, b, c = numbers
        readings = {DateOrder.DMY: (c, b, a), DateOrder.MDY: (c, a, b), DateOrder.YMD: (a, b, c)}
        if len(a) == 4:
            readings = dict.fromkeys(DateOrder, (a, b, c))
    days = {}
    for order, (year, month, day) in readings.items():
        if len(year) == 2:
            year = ("20" if year < "69" else "19") + year
        if 1900 <= int(year) < 3000:
            with suppress(ValueError):
                days[order] = date(int(year), int(month), int(day))
    return days
