"""Find the rows and columns in an `.xlsx` workbook. Cells become text, as in a CSV file."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from ledger.errors import InputError, shown
from ledger.formats.base import Row
from ledger.formats.table.layout import (
    TITLE_ROWS,
    ColumnTest,
    Table,
    as_header,
    breadth,
    rows_under,
)
from ledger.sources.archives import Allowance, check_methods
from ledger.sources.source import Source

if TYPE_CHECKING:
    from openpyxl import Workbook

_MOST_ROWS = 2**20  # Excel's own limit


def is_workbook(source: Source) -> bool:
    if not source.head.startswith("PK\x03\x04") or not zipfile.is_zipfile(source.path):
        return False
    try:
        with zipfile.ZipFile(source.path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def find_table(source: Source, suffices: ColumnTest) -> Table:
    """The visible sheet whose columns suffice, or else the likeliest one, to name in a message."""
    with _opened(source) as book:
        candidates = [
            (sheet.title, as_header(cells))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
            for _, cells in islice(_records(source, sheet), TITLE_ROWS)
        ]
    fitting = [candidate for candidate in candidates if suffices(candidate[1])]
    if len(titles := dict.fromkeys(title for title, _ in fitting)) > 1:
        cause = f"several sheets could be the results: {', '.join(map(shown, titles))}"
        raise source.error(None, f"{cause}; hide all but one, or save each as CSV")
    title, header = max(fitting or candidates, key=lambda each: breadth(each[1]), default=("", []))
    return Table([name for name in header if name], partial(_rows, source, title, header), ",")


@contextmanager
def _opened(source: Source) -> Iterator["Workbook"]:
    import openpyxl

    try:
        with zipfile.ZipFile(source.path) as archive:
            check_methods(source, archive.infolist())
            Allowance(source).spend(sum(entry.file_size for entry in archive.infolist()))
        with source.path.open("rb") as file:
            # It warns of styles and extensions that it would not save again.
            warnings.filterwarnings("ignore", module=r"openpyxl\.")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                yield book
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever zip, XML or a lookup raised
        cause = f"the workbook cannot be read ({error}); save the sheet as CSV"
        raise source.error(None, cause) from None


def _rows(source: Source, title: str, header: list[str]) -> Iterator[Row]:
    with _opened(source) as book:
        records = (
            (place, cells + [""] * (len(header) - len(cells)))
            for place, cells in _records(source, book[title])
        )
        yield from rows_under(source, header, records, "name each column")


def _records(source: Source, sheet: Any) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, up to its last cell that is not."""
    allowance = Allowance(source)
    sheet.reset_dimensions()  # many writers state them wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        place = f"sheet {shown(sheet.title)}, row {number}"
        if number > _MOST_ROWS:
            raise source.error(place, f"a sheet has at most {_MOST_ROWS:,} rows")
        cells = list(map(_as_text, values))
        allowance.spend(len(cells) + sum(map(len, cells)))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield place, cells


def _as_text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, float):
        return str(value).upper()  # as in CSV, by which an id that was rounded is known
    return "" if value is None else str(value)
