"""Find the format of a file among those installed, and read it without a traceback."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from ledger.errors import InputError, suggestion, warn
from ledger.formats import case_outcomes, table
from ledger.formats.base import Format, ReadOptions, Row
from ledger.formats.common.xml_stream import root_name
from ledger.formats.table.layout import is_json
from ledger.sources.source import Place, Source

ENTRY_POINT = "ledger.formats"

# What a reader raises on a file whose parts are absent or of the wrong type.
_SHAPE_ERRORS = (
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    ArithmeticError,
    RecursionError,
)
# NeMo Gym leaves an empty failures file when nothing failed.
_RESULT_NAME = re.compile(
    r"\.(xml|trx|tap|eval)$"
    r"|^(?!.*failures).*(result|report|junit|outcomes|trials|ctrf|rollouts).*\.(jsonl?|[ct]sv)$",
    re.IGNORECASE,
).search
_JSON_AFTER_TEXT = re.compile(r'(?:.*\n){1,5}(?:\[\s*)?\{\s*"').match


def installed_formats() -> Iterator[Format]:
    """The formats in the order in which they are asked. Each is loaded when its turn comes."""
    fallbacks = []
    for format in filter(None, map(_loaded, _entry_points())):
        if format.fallback:
            fallbacks.append(format)
        else:
            yield format
    yield from fallbacks


@cache
def format_named(name: str) -> Format:
    for format in installed_formats():
        if format.name == name:
            return format
    known = sorted(format.name for format in installed_formats())
    hint = suggestion("table" if name.lower() in ("csv", "tsv", "json") else name, known)
    raise InputError(f"unknown format {name!r}{hint}; known: {', '.join(known)}")


def recognise(source: Source) -> Format | None:
    """The format of the content, or `None` if it is no result file."""
    for format in installed_formats():
        with suppress(*_SHAPE_ERRORS):
            if format.recognise(source):
                return format
    return None


def identify(source: Source, forced: Format | None, options: ReadOptions) -> Format | None:
    """The format to read a file in, or `None` for a stray file in a folder or archive.

    Raises `InputError` for a damaged result file, and for a named file that is no result file.
    """
    if damage := _damage(source):
        if source.explicit or _RESULT_NAME(source.filename):
            raise source.error(None, damage)
        return None
    format = _choose(source, forced, options)
    if format is None:
        if source.explicit:
            raise source.error(None, _advice(source, options))
        if _RESULT_NAME(source.filename) and is_json(source) and not source.first_object:
            # It may be cut before the part by which its format is known.
            _ = source.outline
        return None
    source.warn_of_caveat()
    return format


def read_rows(format: Format, source: Source, options: ReadOptions) -> Iterator[Row]:
    """The rows of a file. A shape that the reader did not expect becomes an `InputError`."""
    place: Place = None
    try:
        for row in format.read(source, options):
            place = row[0]
            yield row
    except _SHAPE_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        if place:
            place = f"after line {place}" if isinstance(place, int) else f"after {place}"
        raise source.error(place, f"not a well-formed {format.name} file: {cause}") from error


@cache
def _entry_points() -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINT), key=lambda entry: entry.name)


@cache
def _loaded(entry: EntryPoint) -> Format | None:
    try:
        format: Format = entry.load()
    except Exception as error:  # another package's fault must not stop every import
        warn(f"the format {entry.name!r} cannot be loaded: {error}")
        return None
    return format


def _damage(source: Source) -> str | None:
    """What a runner that was killed, or a disk that filled, leaves behind."""
    if not source.head.strip("\0 \t\r\n") and not any(
        chunk.strip(b"\0 \t\r\n") for chunk in source.chunks()
    ):
        cause = "the file is empty" + (" but for zero bytes" if source.head else "")
        return f"{cause}; the run that writes it may have been cut short"
    if source.head.startswith("<") and ">" not in source.head.rpartition("?>")[2]:
        return "the XML ends before its first element; the file is cut short"
    return None


def _choose(source: Source, forced: Format | None, options: ReadOptions) -> Format | None:
    if forced is table.FORMAT:
        return forced if source.explicit or table.fits(source, options) else None
    if forced:
        return forced if source.explicit or recognise(source) is forced else None
    if options.mapping and table.fits(source, options):
        return table.FORMAT
    # Then reading it says which column is missing, which beats ignoring the mapping.
    if options.mapping and source.explicit and is_json(source):
        return table.FORMAT
    found = recognise(source)
    if found is None and options.given and table.fits(source, options):
        return table.FORMAT
    if found is None and case_outcomes.fits(source, options):
        return case_outcomes.FORMAT
    return found


def _advice(source: Source, options: ReadOptions) -> str:
    if source.filename.lower().endswith(".xls"):
        return "this is a spreadsheet; save the sheet as CSV or .xlsx"
    if not is_json(source) and _JSON_AFTER_TEXT(source.head):
        return "the JSON has other text before it, such as a comment or a code fence; remove that"
    unknown = "not a result file of a known format"
    if as_table := table.advice(source, options):
        if options.mapping:
            return as_table
        return f"{unknown}, and {as_table}, or name a format with --from"
    seen = f" (XML with the root <{root}>)" if (root := root_name(source)) else ""
    return f"{unknown}{seen}; name one with --from, or read a table with --map FIELD=COLUMN"
