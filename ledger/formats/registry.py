"""Find the format of a file among those installed, and read it without a traceback."""

from collections.abc import Iterator
from functools import cache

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
    from importlib.metadata import entry_points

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
        try:
            if format.recognise(source):
                return format
        except _SHAPE_ERRORS:
            continue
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
        after = f"line {place}" if isinstance(place, int) else place
        raise source.error(
            after and f"after {after}", f"not a well-formed {format.name} file: {cause}"
        ) from error
