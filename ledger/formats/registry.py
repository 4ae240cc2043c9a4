"""Find the format of a file among those installed, and read it without a traceback."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points

from ledger.errors import InputError, suggestion, warn
from ledger.formats.base import Format, ReadOptions, Row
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


@cache
def installed_formats() -> dict[str, Format]:
    """Every format by name, in the order in which they are asked."""
    found: list[Format] = []
    for entry in entry_points(group=ENTRY_POINT):
        try:
            found.append(entry.load())
        except Exception as error:  # another package's fault must not stop every import
            warn(f"the format {entry.name!r} cannot be loaded: {error}")
    found.sort(key=lambda format: (format.fallback, format.name))
    return {format.name: format for format in found}


def format_named(name: str) -> Format:
    formats = installed_formats()
    if name not in formats:
        known = sorted(formats)
        hint = suggestion("table" if name.lower() in ("csv", "tsv", "json") else name, known)
        raise InputError(f"unknown format {name!r}{hint}; known: {', '.join(known)}")
    return formats[name]


def recognise(source: Source) -> Format | None:
    """The format of the content, or `None` if it is no result file."""
    for format in installed_formats().values():
        with suppress(*_SHAPE_ERRORS):
            if format.recognise(source):
                return format
    return None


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
