"""Runners often write one run in two formats, side by side. Of a folder, only one is read."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

import attrs

from ledger.formats import table
from ledger.formats.base import Format, ReadOptions
from ledger.formats.registry import identify
from ledger.sources.source import Source

# The format that gives way, the one that is read, and where a file of that one lies.
_TWINS = {
    "testng": ("junit", ("TEST-*.xml", "junitreports/TEST-*.xml")),
    "rspec-json": ("junit", ("{stem}.xml",)),
    "mocha-json": ("junit", ("{stem}.xml",)),
    "dart-json": ("junit", ("{stem}.xml",)),
    "promptfoo-jsonl": ("promptfoo", ("{stem}.json",)),
    "terminal-bench": ("swe-bench", ("../../results.json",)),
    "table": ("table", ("{stem}.[ct]sv", "{stem}.json")),
}


class Twins:
    """Knows the files of one import."""

    def __init__(self, sources: Iterable[Source], forced: Format | None, options: ReadOptions):
        self._sources = {os.path.normpath(each.origin): each for each in sources if each.origin}
        self._forced, self._options = forced, options

    def gives_way(self, source: Source, format: Format) -> bool:
        """Whether a file that the user did not name repeats what is read from elsewhere."""
        if source.explicit or source.origin is None or format.name not in _TWINS:
            return False
        if format is table.FORMAT:
            if not table.is_binary_table(source):
                return False
            # Flags would give a store's own trials other keys, and so count them again.
            if self._options.given and not self._forced and table.is_export(source):
                return True
        twin_format, patterns = _TWINS[format.name]
        stem = glob.escape(Path(source.filename).stem)
        return any(
            self._format_at(path) == twin_format
            for pattern in patterns
            for path in source.origin.parent.glob(pattern.format(stem=stem))
        )

    def _format_at(self, path: Path) -> str | None:
        twin = self._sources.get(os.path.normpath(path))
        format = identify(attrs.evolve(twin), self._forced, self._options) if twin else None
        return format.name if format else None
