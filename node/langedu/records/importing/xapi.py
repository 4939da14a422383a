"""Files of xAPI statements, or of Caliper events."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import UNSET

from langedu.errors import InvalidError
from langedu.records.formats import FieldError
from langedu.records.h5p import repair_h5p
from langedu.records.importing import caliper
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

_IP_ADDRESS = ("/ip-address", "/ip_address", "/ipaddress", "/ip")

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


class StatementReader:
    """Reads the statements of one file or store, which may come in several parts."""

    def __init__(self, options: ImportOptions) -> None:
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
                return Row(line, msgspec.json.encode(statement))
        return self._identify(line, statement)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._untold.append(Notice(text))

    def _parse(self, data: bytes) -> Statement:
        try:
            statement = parse_statement(data, Version.V2)
        except FieldError:
            if b"h5p.org" not in data:
                raise
            statement = parse_statement(repair_h5p(data), Version.V2)
            self._tell("H5P's known mistakes are repaired.")
        if statement.timestamp is UNSET:
            statement.timestamp = statement.stored or UNDATED
            self._tell("Statements with no timestamp take their stored time, or are undated.")
        context = statement.context
        if context and (context.context_agents or context.context_groups):
            statement.version = statement.version or Version.V2.value
        if context and context.extensions and not self._options.keep_ip_addresses:
            for key in [key for key in context.extensions if key.lower().endswith(_IP_ADDRESS)]:
                del context.extensions[key]
                self._tell("IP addresses are left out; --keep-ip-addresses keeps them.")
        if statement.attachments:
            self._tell("Attachments keep their descriptions; the file does not hold their content.")
        return statement

    def _identify(self, line: int, statement: Statement) -> Outcome:
        digest = digest_of(comparable(statement))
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
        return Row(line, msgspec.json.encode(statement))
