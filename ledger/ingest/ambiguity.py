"""Notice what the files alone cannot settle, and name the option that does."""

import re
from collections.abc import Callable
from functools import partial

from ledger.errors import shown, warn
from ledger.formats.base import Doubts, Row
from ledger.formats.registry import format_named
from ledger.ingest import overlaps
from ledger.ingest.conventions import VOLATILE, Conventions, retry_chains
from ledger.ingest.rows import Reading

# Files are compared only so far, since that takes memory for each row.
_MOST_COMPARED = 200_000
_MOST_NAMES = 300


class Ambiguities:
    """Watches the rows of an import, and then warns once for each option."""

    def __init__(self, conventions: Conventions, files: int) -> None:
        self._conventions = conventions
        self._room = _MOST_COMPARED if files > 1 else 0
        self._contents: list[overlaps.Contents] = []
        self._readings: list[tuple[str, Doubts, list[tuple[str, str]]]] = []
        self.case_ids: set[str] = set()
        """Gathered only under a naming option."""

    def watcher(self, reading: Reading) -> Callable[[list[Row]], None]:
        """To be called with each group of the file's rows."""
        source, doubts = reading.source, reading.options.doubts
        unusual: list[tuple[str, str]] = []
        self._readings.append((source.name, doubts, unusual))
        if format_named(reading.format).free_rows:
            return self._gather_names
        contents = overlaps.Contents(source.name, source.digest, doubts)
        self._contents.append(contents)
        return partial(self._watch, contents, unusual)

    def warn(self) -> None:
        found: dict[str, str] = {}
        for name, doubts, unusual in self._readings:
            _notice_names([case_id for case_id, _ in unusual[:_MOST_NAMES]], doubts, sure_only=True)
            _notice_retries(unusual, doubts)
            for option, cause in doubts.causes.items():
                found.setdefault(option, f"{name}: {cause}")
        if self._room > 0:
            found = self._between_files() | found
        conventions = self._conventions
        given = {f"--name-by {each}" for each in conventions.name_by}
        given |= {f"--{name}" for name in conventions.as_record()}
        for option, cause in found.items():
            if option not in given:
                warn(f"{cause}; if so, import with {option}")

    def _gather_names(self, rows: list[Row]) -> None:
        if self._conventions.strip or self._conventions.name_by:
            self.case_ids.update(str(row.get("case_id")) for _, row in rows)

    def _watch(
        self, contents: overlaps.Contents, unusual: list[tuple[str, str]], rows: list[Row]
    ) -> None:
        self._gather_names(rows)
        if not contents.first:
            contents.first = dict(rows[0][1])
            if contents.is_of_tests:
                names = [str(row.get("case_id")) for _, row in rows[:_MOST_NAMES]]
                _notice_names(names, contents.doubts, sure_only=False)
        if self._room > 0:
            self._room -= len(rows)
            contents.add(rows)
        if contents.is_of_tests:
            unusual += [
                (str(row.get("case_id")), str(row.get("outcome")))
                for _, row in rows
                if row.get("outcome") != "passed" or " #" in str(row.get("case_id"))
                if not row.get("retry")
            ]

    def _between_files(self) -> dict[str, str]:
        found: dict[str, str] = {}
        merged = overlaps.merged_reports(self._contents)
        for whole, parts in merged.items():
            cause = f"it seems to be merged from {parts[0].name}, whose trials then count twice"
            found.setdefault("--merged", f"{whole.name}: {cause}")
        files = [each for each in self._contents if each not in merged]
        for file, before in overlaps.retried_reports(files, is_one_run=False).items():
            cause = f"it seems to retry the failures of {before.name}"
            found.setdefault("--retries", f"{file.name}: {cause}")
        for other, file, case_id, scope in overlaps.namesakes(files):
            cause = f"{shown(case_id, 200)} seems to name another test in {other.name}"
            found.setdefault(f"--name-by {scope}", f"{file.name}: {cause}")
        return found


def _notice_retries(unusual: list[tuple[str, str]], doubts: Doubts) -> None:
    outcomes = dict(unusual)
    # A pass is never retried, so where a skip follows one, the file's skips may be rows.
    skips_rows = any(
        outcome == "skipped" and name.endswith(" #2") and name.removesuffix(" #2") not in outcomes
        for name, outcome in unusual
    )
    for first, *_ in retry_chains(unusual):
        if outcomes[first] == "failed" or not skips_rows:
            doubts.note("--retries", f"{shown(first, 200)} is repeated as if it was retried")


def _notice_names(names: list[str], doubts: Doubts, *, sure_only: bool) -> None:
    for option, volatile in VOLATILE.items() if names else ():
        found = list(filter(re.compile(volatile.sure).search, names)) if volatile.sure else []
        if not found and not sure_only:
            found = list(filter(re.compile(volatile.pattern).search, names))
            found = found if 2 * len(found) > len(names) else []
        if found:
            cause = f"seems to hold {volatile.what}, so that no history forms"
            doubts.note(f"--strip {option}", f"the name {shown(found[0], 200)} {cause}")
