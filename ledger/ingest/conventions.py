"""What a result file cannot say of itself, and the user says by options or in `ledger.toml`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Annotated, Any, Literal, NamedTuple

import attrs

from ledger.config import Document, Reads, read_settings
from ledger.errors import InputError, shown
from ledger.formats.base import Occurrences, Row
from ledger.records.canonical import Record
from ledger.storage.layout import Layout


class Volatile(NamedTuple):
    """A part of a name that changes from run to run."""

    what: str
    pattern: str
    """What it matches is dropped, but for its groups."""
    sure: str | None = None
    """One name with this is worth a warning. Otherwise it takes most of a file's names."""


_END = r"(?=$|::)"
_AMOUNT = r"\d+(?:\.\d+)? ?(?:ms|s|sec)"
_BROWSER = "Chrome|Chromium|Firefox|Safari|Edge|Electron|PhantomJS|Opera|WebKit|jsdom"
_ADDRESS = r"(?<=[\w;])@(?=[a-f]*\d)[0-9a-f]{6,8}\b(?!\.)| at 0x[0-9a-fA-F]{6,}|\b0xc000\w{6}\b"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_DIGEST = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}"
_HOOK = rf'"(?:before|after) (?:each|all)" hook(?:: [^"]*?)? for "(.*?)"{_END}'
_SUBTEST = rf"(::test\w*) (?:\[.*\]|(?:\[.*\] )?\(\w+=.*\)){_END}"
VOLATILE = {
    "duration": Volatile("a duration", rf"(?: in {_AMOUNT}| ?[(\[]{_AMOUNT}[)\]]){_END}"),
    "version": Volatile(
        "a browser's version", rf"((?:{_BROWSER})(?:[ _]?[A-Z][a-z]+)?)[ _/]\d+(?:[._]\d+)+"
    ),
    "hash": Volatile(
        "a hash or an address",
        rf"{_ADDRESS}|[-_. ]?(?<![0-9A-Za-z…])(?:{_UUID}|{_DIGEST})(?![0-9A-Za-z])",
        _ADDRESS,
    ),
    "hook": Volatile("the title of a hook that failed", _HOOK, _HOOK),
    "subtest": Volatile("the parameters of a subtest that failed", _SUBTEST, _SUBTEST),
}
# A runner may write one execution as several elements, each under such a name.
_OF_ONE_EXECUTION = frozenset({"hook", "subtest"})
_OCCURRENCE = re.compile(r" #\d+$")


def _pattern(value: object) -> str:
    try:
        if not isinstance(value, str) or not value:
            raise re.error("it is no text")
        re.compile(value)
    except re.error as error:
        expected = f"{', '.join(VOLATILE)} or a regular expression"
        raise InputError(f"expected {expected}, got {shown(value)}: {error}") from None
    return value


@attrs.frozen(kw_only=True)
class Conventions:
    """`docs/importing.md` explains each."""

    strip: tuple[Annotated[str, Reads(_pattern)], ...] = ()
    name_by: tuple[Literal["suite", "project", "file", "report", "input"], ...] = ()
    retries: bool = False
    merged: bool = False

    def as_record(self) -> Record:
        values = attrs.asdict(self).items()
        return {
            name: list(each) if isinstance(each, tuple) else each for name, each in values if each
        }

    def stripped(self, case_id: str) -> str:
        """The id without what `strip` names and, if that is anything, without its ` #2`."""
        stem = name = _OCCURRENCE.sub("", case_id)
        for each in self.strip:
            name = re.sub(VOLATILE[each].pattern if each in VOLATILE else each, _groups, name)
        return case_id if name == stem or not name.strip() else name.strip()

    def applied(self, rows: Iterable[Row]) -> Iterable[Row]:
        """One file's rows under `strip` and `retries`."""
        if self.strip:
            rows = self._renamed(self._folded(rows))
        return _linked(list(rows)) if self.retries else rows

    def _folded(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Of neighbours that are one execution, the first that failed."""
        parts = Conventions(strip=tuple(_OF_ONE_EXECUTION.intersection(self.strip)))

        def execution(row: Row) -> tuple[object, ...]:
            return parts.stripped(str(row[1].get("case_id"))), *map(row[1].get, ("retry", "part"))

        for _, neighbours in groupby(rows, execution):
            group = list(neighbours)
            if len({str(fields.get("case_id")) for _, fields in group}) == 1:
                yield from group
            else:
                yield min(group, key=lambda row: row[1].get("outcome") != "failed")

    def _renamed(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Names that become equal are numbered, as any repeated name is."""
        names: dict[str, str] = {}
        occurrences = Occurrences()
        for place, fields in rows:
            if isinstance(case_id := fields.get("case_id"), str):
                if case_id not in names:
                    names[case_id] = occurrences.case_id(self.stripped(case_id))
                fields["case_id"] = names[case_id]
            yield place, fields


def conventions_of(layout: Layout, given: Mapping[str, Any]) -> Conventions:
    """Those of the store's `[import]` table. An option that is given takes its key's place."""
    stored = layout.settings().get("import", {}) if layout.exists() else {}
    found = Conventions()
    if stored:
        origin = f"{layout.settings_file}: [import] "
        if not isinstance(stored, dict):
            raise InputError(f"{origin}expected a table of keys and values, got {shown(stored)}")
        found = read_settings(Conventions, Document(stored, origin))
    if options := {name: value for name, value in given.items() if value}:
        found = read_settings(Conventions, found.as_record() | options)
    return found


def retry_chains(outcomes: Iterable[tuple[str, str]]) -> Iterator[list[str]]:
    """Among case ids with their outcomes, each `name`, `name #2`… that looks like attempts.

    Only the last may pass. The others are failures or, as TestNG writes them, skips.
    """
    namesakes: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for case_id, outcome in outcomes:
        namesakes[_OCCURRENCE.sub("", case_id)][case_id] = outcome
    for stem, found in namesakes.items():
        chain = [stem, *(f"{stem} #{number}" for number in range(2, len(found) + 1))]
        *earlier, last = found.values()
        are_attempts = set(earlier) in ({"failed"}, {"skipped"}) and last != "skipped"
        if are_attempts and list(found) == chain:
            yield chain


def _linked(rows: list[Row]) -> list[Row]:
    tries = [fields for _, fields in rows if isinstance(fields.get("case_id"), str)]
    numbered = {each["case_id"] for each in tries if each.get("retry") or each.get("repetition")}
    by_case = {each["case_id"]: each for each in tries}
    for chain in retry_chains((name, each.get("outcome", "")) for name, each in by_case.items()):
        if numbered.isdisjoint(chain):
            for retry, name in enumerate(chain):
                by_case[name].update(case_id=chain[0], retry=retry or None)
                if name != chain[-1]:
                    by_case[name]["outcome"] = "failed"
    return rows


def _groups(match: re.Match[str]) -> str:
    return "".join(match.groups(""))
