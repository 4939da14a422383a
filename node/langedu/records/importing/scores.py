"""Numbers and scores as people write them."""

import re
import unicodedata
from collections.abc import Iterable

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.statements import Score

_PLAIN = re.compile(r"[+-]?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d\d?)?", re.ASCII)
_GROUPED = re.compile(r"\d{1,3}([., '])\d{3}(?:\1\d{3}){0,3}(?:(?!\1)[.,]\d+)?", re.ASCII)
_THOUSAND_OR_NOT = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NO_VALUE = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"}
)


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or says that it is."""
    return text.lower() in _NO_VALUE


def number(text: str) -> float | None:
    """A number with a decimal point or comma; None for anything else."""
    text = unicodedata.normalize("NFKC", text)
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return None


def implied_maximum(cells: Iterable[tuple[int, str]], *, in_percent: bool) -> float | None:
    """What the bare numbers of a column are out of, if it has any: 1, or 100 if its header says."""
    bare = ((value, line, text) for line, text in cells if (value := number(text)) is not None)
    highest = max(bare, key=lambda each: each[0], default=None)
    if highest is None:
        return None
    value, line, text = highest
    if 0 < value <= 1 if in_percent else value > 1:
        raise InvalidError(
            f"line {line}: the score {text} is out of what? "
            f"Give --score-max, such as {'1 or 100' if in_percent else 100}"
        )
    return 100.0 if in_percent else 1.0


def read_score(text: str, maximum: float) -> Score:
    """`0.8`, `80%`, `8/10`, or points out of `maximum`."""
    points, slash, out_of = text.partition("/")
    limit = number(out_of.strip()) if slash else 100.0 if text.endswith("%") else maximum
    points = points.removesuffix("%").strip()
    raw = {"true": limit, "false": 0.0}.get(points.lower(), number(points))
    if raw is None or not limit:
        raise FieldError("score", f"{text[:40]!r} is not a score such as 0.8, 80% or 8/10")
    if limit >= 1000 and _THOUSAND_OR_NOT.fullmatch(points):
        raise FieldError("score", f"{text!r} may or may not be in thousands: write it plainly")
    if not 0 <= raw <= limit:
        raise FieldError("score", f"{text[:40]!r} is not between 0 and {limit:g}")
    return points_score(raw, limit)


def points_score(raw: float, maximum: float | None) -> Score:
    """xAPI has no room for extra credit beside a maximum, so that counts as full marks."""
    if not maximum or maximum < 0 or raw < 0:
        return Score(raw=raw)
    if raw > maximum:
        return Score(scaled=1.0, raw=raw)
    scaled = round(raw / maximum, 12)
    return Score(scaled) if maximum == 1 else Score(scaled, raw, 0, maximum)
