"""The formats of xAPI's strings. Those that repeat between statements are checked once."""

import re
from collections.abc import Iterable

import msgspec

from langedu.errors import InvalidError


class FieldError(InvalidError):
    """One field of a statement breaks a rule."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(field, reason)
        self.field = field
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    @classmethod
    def of(cls, error: msgspec.ValidationError) -> "FieldError":
        reason, _, path = str(error).rpartition(" - at `")
        if not reason:
            reason, path = path, ""
        return cls(path.rpartition("$")[2].strip(".`"), reason[:200])

    def within(self, parent: str) -> "FieldError":
        return FieldError(f"{parent}.{self.field}" if self.field else parent, self.reason)


class Format:
    """A pattern, and what to call it in an error."""

    _REMEMBERED = 8192
    _REMEMBERED_LENGTH = 256

    def __init__(self, name: str, pattern: str, *, repeats: bool = False) -> None:
        self.name = name
        self.matches = re.compile(pattern, re.ASCII).fullmatch
        self._repeats = repeats
        self._known: set[str] = set()

    def check(self, text: str, field: str) -> None:
        if text in self._known:
            return
        if not self.matches(text):
            raise FieldError(field, f"{text[:80]!r} is not {self.name}")
        if self._repeats and len(text) <= self._REMEMBERED_LENGTH:
            if len(self._known) >= self._REMEMBERED:
                self._known.clear()
            self._known.add(text)

    def check_all(self, texts: Iterable[str], field: str) -> None:
        if not self._known.issuperset(texts):
            for text in texts:
                self.check(text, field)


# The standard allows best effort here, and tools do send such characters as | and { unescaped.
_IRI = r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20\x7f]+"
_AMOUNT = r"\d+(?:[.,]\d+)?"
_TOKEN = r"[\w!#$%&'*+.^`|~-]+"

IRI = Format(
    "an IRI with a scheme and no spaces, such as https://example.org/a", _IRI, repeats=True
)
URI = Format("an ASCII URI with a scheme", r"[A-Za-z][A-Za-z0-9+.-]*:[!-~]+")
MBOX = Format("of the form mailto:name@example.org", r"mailto:[^\x00-\x20@]+@[^\x00-\x20@]+")
SHA1 = Format("a SHA-1 sum of 40 hexadecimal digits", r"[0-9a-fA-F]{40}")
SHA2 = Format(
    "a SHA-2 sum in hexadecimal", r"(?i)[0-9a-f]{56}|[0-9a-f]{64}|[0-9a-f]{96}|[0-9a-f]{128}"
)
UUID = Format("a UUID", "-".join(f"[0-9a-fA-F]{{{digits}}}" for digits in (8, 4, 4, 4, 12)))
MEDIA_TYPE = Format("a media type such as text/plain", rf"{_TOKEN}/{_TOKEN}(?: *;[\t -~]*)?")
DURATION = Format(
    "an ISO 8601 duration such as PT1H30M",
    rf"P(?:{_AMOUNT}W|(?!$)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?"
    rf"(?:T(?!$)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?)",
)
LANGUAGE = Format(
    "an RFC 5646 language tag such as en-US",
    r"""(?ix)
    (?:[a-z]{2,3}(?:-[a-z]{3}){0,3}|[a-z]{4,8})   # language
    (?:-[a-z]{4})?                                # script
    (?:-(?:[a-z]{2}|\d{3}))?                      # region
    (?:-(?:[a-z\d]{5,8}|\d[a-z\d]{3}))*           # variants
    (?:-[a-wyz\d](?:-[a-z\d]{2,8})+)*             # extensions
    (?:-x(?:-[a-z\d]{1,8})+)?                     # private use
    | x(?:-[a-z\d]{1,8})+
    | i-[a-z]{3,8} | en-gb-oed | sgn-(?:be-fr|be-nl|ch-de)   # grandfathered
    """,
    repeats=True,
)
