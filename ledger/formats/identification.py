"""Decide what a file is: a result file of some format, a damaged one, or something else."""

import re

from ledger.formats import table
from ledger.formats.base import Format, ReadOptions
from ledger.formats.common.xml_stream import root_name
from ledger.formats.registry import recognise
from ledger.formats.table.layout import is_json
from ledger.sources.source import Source

# NeMo Gym leaves an empty failures file when nothing failed.
_RESULT_NAME = re.compile(
    r"\.(xml|trx|tap|eval)$"
    r"|^(?!.*failures).*(result|report|junit|outcomes|trials|ctrf|rollouts).*\.(jsonl?|[ct]sv)$",
    re.IGNORECASE,
).search
_JSON_AFTER_TEXT = re.compile(r'(?:.*\n){1,5}(?:\[\s*)?\{\s*"').match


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
            _ = source.document
        return None
    source.warn_of_caveat()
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
    return found


def _advice(source: Source, options: ReadOptions) -> str:
    if source.filename.lower().endswith(".xls"):
        return "this is a spreadsheet; save the sheet as CSV"
    if not is_json(source) and _JSON_AFTER_TEXT(source.head):
        return "the JSON has other text before it, such as a comment or a code fence; remove that"
    unknown = "not a result file of a known format"
    if as_table := table.advice(source, options):
        if options.mapping:
            return as_table
        return f"{unknown}, and {as_table}, or name a format with --from"
    seen = f" (XML with the root <{root}>)" if (root := root_name(source)) else ""
    return f"{unknown}{seen}; name one with --from, or read a table with --map FIELD=COLUMN"
