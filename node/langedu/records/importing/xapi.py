"""Files of xAPI statements, or of Caliper events."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import msgspec
from msgspec import UNSET

from langedu.errors import InvalidError
from langedu.records.attachments import attachments_of
from langedu.records.formats import FieldError
from langedu.records.h5p import repair_h5p
from langedu.records.importing import caliper
from langedu.records.importing.addresses import drop_addresses, without_addresses
from langedu.records.importing.documents import objects
from langedu.records.importing.files import TextFile
from langedu.records.importing.ids import Seen, digest_of
from langedu.records.importing.options import ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome, Rejected, Row, Skipped
from langedu.records.importing.tables import Layout, Table
from langedu.records.names import UNDATED
from langedu.records.nesting import check_nesting
from langedu.records.parsing import Version, parse_statement
from langedu.records.statements import Statement
from langedu.records.storing import comparable

_SOME_KEY = "[...]"
_KEYS_TRIED = 16

LAYOUT = Layout("an export", required={"statement": "xapi_statement"}, optional={})


class _Identified(msgspec.Struct):
    id: str


_identified = msgspec.json.Decoder(_Identified).decode


def read(text: TextFile, options: ImportOptions) -> Iterator[Outcome]:
    reader = StatementReader(options)
    reader.survey(objects(text))
    yield from reader.read(objects(text))


def read_table(table: Table, options: ImportOptions) -> Iterator[Outcome]:
    def cells() -> Iterator[tuple[int, bytes]]:
        return ((line, row[table.columns["statement"]].encode()) for line, row in table.rows())

    reader = StatementReader(options)
    reader.survey(cells())
    yield Notice("Only the xapi_statement column counts; the others repeat parts of it.")
    yield from reader.read(cells())


def _ids(numbered: Iterable[tuple[int, bytes]]) -> Iterator[str]:
    for _, data in numbered:
        try:
            check_nesting(data)
            yield _identified(data).id
        except (InvalidError, msgspec.DecodeError):
            continue


def _parsed(data: bytes) -> Statement:
    try:
        return parse_statement(data, Version.V2)
    except FieldError as error:
        if _SOME_KEY not in error.field:
            raise
        raise FieldError(_with_keys(error.field, data), error.reason) from None


def _with_keys(field: str, data: bytes) -> str:
    """msgspec does not say which key of a map is at fault: it is the one that fails on its own."""
    named = field
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        part = whole = json.loads(data)
        for step in re.findall(r"\[\.\.\.\]|\w+", field):
            if step != _SOME_KEY:
                part = part[int(step) if step.isdecimal() else step]
                continue
            for key, value in list(part.items())[:_KEYS_TRIED]:
                part.clear()
                part[key] = value
                if _field_at_fault(json.dumps(whole).encode()) == field:
                    named, part = named.replace(_SOME_KEY, f".{key[:80]}", 1), value
                    break
            else:
                break
    return named


def _field_at_fault(data: bytes) -> str | None:
    try:
        parse_statement(data, Version.V2)
    except FieldError as error:
        return error.field
    return None


class StatementReader:
    """Reads the statements of one file or store, which may come in several parts.

    `contents_of` gives the contents of the attachments of the statement with an id.
    """

    def __init__(
        self,
        options: ImportOptions,
        contents_of: Callable[[str], Mapping[str, bytes]] = lambda _: {},
    ) -> None:
        self._contents_of = contents_of
        self._told: set[str] = set()
        self._untold: list[Notice] = []
        self._options = options
        self._seen = Seen()

    def survey(self, numbered: Iterable[tuple[int, bytes]]) -> None:
        """A first pass, in which damage shows before any row.

        Comparing statements is half the cost of reading them, so only those that share an id are.
        """
        self._seen.note_ids(_ids(numbered))

    def read(self, numbered: Iterable[tuple[int, bytes]]) -> Iterator[Outcome]:
        for line, data in numbered:
            try:
                outcome = self._convert(line, data)
            except InvalidError as error:
                fault = error if isinstance(error, FieldError) else FieldError("", str(error))
                outcome = Rejected(line, fault.field, fault.reason, data.decode(errors="replace"))
            while self._untold:
                yield self._untold.pop(0)
            yield outcome

    def _convert(self, line: int, data: bytes) -> Outcome:
        if caliper.is_caliper(data):
            self._tell("Read as Caliper events.")
            statement = caliper.statement_of(line, data, self._options.namespace)
            if isinstance(statement, Skipped):
                return statement
        else:
            self._tell("Read as xAPI statements.")
            statement = self._parse(data)
            if statement.id and not self._seen.is_repeated(statement.id):
                return self._row(line, statement)
        return self._identify(line, statement)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._untold.append(Notice(text))

    def _parse(self, data: bytes) -> Statement:
        try:
            statement = _parsed(data)
        except FieldError:
            if b"h5p.org" not in data:
                raise
            statement = _parsed(repair_h5p(data))
            self._tell("H5P's known mistakes are repaired.")
        if statement.timestamp is UNSET:
            statement.timestamp = statement.stored or UNDATED
            self._tell("Statements with no timestamp take their stored time, or are undated.")
        context = statement.context
        if context and (context.context_agents or context.context_groups):
            statement.version = statement.version or Version.V2.value
        if not self._options.keep_ip_addresses and drop_addresses(statement):
            self._tell("IP addresses are left out; --keep-ip-addresses keeps them.")
        return statement

    def _row(self, line: int, statement: Statement) -> Row:
        data = msgspec.json.encode(statement)
        if not (attachments := attachments_of(statement)):
            return Row(line, data)
        contents = self._contents_of(str(statement.id))
        if all(each.file_url or each.sha2.lower() in contents for each in attachments):
            return Row(line, data, contents or None)
        self._tell(
            "Some attachments come without their content. Their descriptions are kept, "
            "but a store that these statements are forwarded to may refuse them."
        )
        return Row(line, data)

    def _identify(self, line: int, statement: Statement) -> Outcome:
        kept = self._options.keep_ip_addresses  # which must not change an id
        digest = digest_of(comparable(without_addresses(statement) if kept else statement))
        if statement.id is UNSET:
            statement.id = self._seen.derive_id(digest)
        holder = self._seen.claim(statement.id, digest, line)
        if holder and holder[0] != digest:
            if not self._options.new_ids:
                raise FieldError(
                    "id",
                    f"{statement.id} is the id of a different statement on line {holder[1]}: "
                    "give --new-ids to keep both",
                )
            # The upload renames whichever the node refuses, so a file's order does not matter.
            self._tell("Statements whose id is taken get a new one.")
        elif holder:
            return Skipped(line, "repeats an earlier statement")
        return self._row(line, statement)
