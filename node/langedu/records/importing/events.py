"""From the few things that a table's row says to an xAPI statement."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import quote

import msgspec
from msgspec import UNSET

from langedu.records.formats import FieldError
from langedu.records.importing.ids import Seen, digest_of
from langedu.records.importing.outcomes import Notice, Outcome, Row, Skipped
from langedu.records.importing.tables import Table, is_total
from langedu.records.names import UNDATED, Namespace, agent_key, is_global
from langedu.records.statements import (
    VOIDED,
    Agent,
    Definition,
    Object,
    Result,
    Score,
    Statement,
    Verb,
)
from langedu.records.times import format_time

MAX_NAME = 1024

_ADL_VERBS = """answered asked attempted attended commented completed exited experienced failed
    imported initialized interacted launched mastered passed preferred progressed registered
    responded resumed scored shared suspended terminated voided"""
_VERBS = {
    **{word: f"http://adlnet.gov/expapi/verbs/{word}" for word in _ADL_VERBS.split()},
    **{word: f"http://id.tincanapi.com/verb/{word}" for word in ("rated", "reviewed", "viewed")},
}
_NO_NAME = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "\\N", "NULL", "null", "(null)", "(blank)", "undefined"}
    | {"N/A", "n/a", "#N/A", "NA", "<NA>", "NaN", "nan", "None"}
)
_FORMULA_ERROR = re.compile(r"#[A-Z][A-Z/0]{2,12}[!?]|#{3,}|Err:\d{3}")
_EXPONENT = re.compile(r"(\d)[.,](\d+)E\+(\d\d)")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_WHOLE = re.compile(r"([1-9]\d*|0)\.0")
_PLAIN_DIGITS = {0xFF10 + digit: str(digit) for digit in range(10)} | {0xA0: " "}
_encode = msgspec.json.Encoder().encode


def is_nameless(text: str) -> bool:
    """Whether a cell says that it is empty. Letter case counts, since Na and Nan are names."""
    return text in _NO_NAME


def refuse_formula_error(text: str, field: str) -> None:
    if _FORMULA_ERROR.fullmatch(text):
        raise FieldError(field, f"{text} is a spreadsheet's error: mend the formula")


def clean_name(text: str, field: str) -> str:
    """A learner's or resource's name, less what keyboards and spreadsheets do to it."""
    if is_nameless(text):
        raise FieldError(field, f"is empty ({text})" if text else "is empty")
    refuse_formula_error(text, field)
    if len(text) > MAX_NAME or _CONTROL.search(text):
        raise FieldError(field, f"must be one line of at most {MAX_NAME} printable characters")
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_DIGITS)
    if found := _EXPONENT.fullmatch(text):
        if len(found[2]) != int(found[3]):
            raise FieldError(field, f"{text} was rounded by a spreadsheet: export it as text")
        return found[1] + found[2]
    return text[:-2] if _WHOLE.fullmatch(text) else text


@lru_cache(maxsize=1024)
def verb_named(text: str) -> Verb:
    word = unicodedata.normalize("NFKC", clean_name(text, "verb")).lower().rstrip(".")
    word = " ".join(word.split())
    if is_global(text):
        verb = Verb(text)
    else:
        iri = _VERBS.get(word) or f"langedu://verbs/{quote(word.replace(' ', '-'), safe='')}"
        verb = Verb(iri, {"und": word})
    if verb.id == VOIDED:
        raise FieldError("verb", "only an xAPI statement can void another")
    return verb


def activity(iri: str, title: str) -> Object:
    return Object(id=iri, definition=Definition(name={"und": title}) if title else UNSET)


class Recorder:
    """Makes the rows of one file."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._seen = Seen()
        self.notices: list[Notice] = []
        self._learner = lru_cache(maxsize=8192)(self._find_learner)
        self._resource = lru_cache(maxsize=8192)(self._find_resource)

    def row(
        self,
        line: int,
        learner: str,
        verb: str,
        resource: str,
        microseconds: int | None,
        result: Result | None = None,
        title: str = "",
    ) -> Row:
        """The title is no part of the id, since it may change between two exports."""
        agent, key = self._learner(learner)
        action, iri = verb_named(verb), self._resource(resource)
        content: list[object] = [key, action.id, iri, microseconds or 0]
        if result:
            score = result.score or Score()
            marks = score.raw if score.scaled is UNSET else score.scaled
            parts = (marks, result.success, result.completion, result.response)
            content += [None if part is UNSET else part for part in parts]
        statement = Statement(
            id=self._seen.derive_id(digest_of(content)),
            actor=agent,
            verb=action,
            object=activity(iri, title),
            result=result or UNSET,
            timestamp=format_time(microseconds) if microseconds else UNDATED,
        )
        return Row(line, _encode(statement))

    def _find_learner(self, name: str) -> tuple[Agent, str | None]:
        agent = self._namespace.agent(self._clean(name, "learner"))
        return agent, agent_key(agent)

    def _find_resource(self, name: str) -> str:
        return self._namespace.resource(self._clean(name, "resource"))

    def _clean(self, name: str, field: str) -> str:
        cleaned = clean_name(name, field)
        if cleaned != name and not self.notices:
            self.notices.append(Notice(f"Names are tidied: {name!r} is read as {cleaned!r}."))
        return cleaned


def no_learner(line: int) -> Skipped:
    return Skipped(line, "no learner")


def read_rows(table: Table, convert: Callable[[int, dict[str, str]], Outcome]) -> Iterator[Outcome]:
    for line, cells in table.rows():
        try:
            yield Skipped(line, "totals") if is_total(cells) else convert(line, table.fields(cells))
        except FieldError as error:
            yield table.rejected(line, error, cells)
