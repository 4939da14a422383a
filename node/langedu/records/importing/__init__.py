"""Readers of the files that people have: records from many tools, and catalogues."""

from langedu.records.importing.catalogues import read_catalogue
from langedu.records.importing.ids import with_new_id
from langedu.records.importing.options import DateOrder, ImportOptions
from langedu.records.importing.outcomes import Notice, Outcome, Rejected, Row, Skipped
from langedu.records.importing.reading import read_records
from langedu.records.importing.xapi import StatementReader

__all__ = [
    "DateOrder",
    "ImportOptions",
    "Notice",
    "Outcome",
    "Rejected",
    "Row",
    "Skipped",
    "StatementReader",
    "read_catalogue",
    "read_records",
    "with_new_id",
]
