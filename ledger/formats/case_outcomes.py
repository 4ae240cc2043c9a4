"""One JSON object from each case to its outcome, as SWE-bench Pro publishes its results."""

import re
from collections.abc import Iterator

from ledger.errors import shown
from ledger.formats.base import Fields, Format, ReadOptions, Row
from ledger.formats.common import evals
from ledger.formats.swe_bench import repository_label
from ledger.records.trial import OUTCOMES
from ledger.sources.large_json import OBJECTS, read_members
from ledger.sources.source import Source

_WORDS = {"pass": "passed", "fail": "failed", "error": "ungradable"} | {
    outcome: outcome for outcome in OUTCOMES
}
_NAME = r'"((?:[^"\\]|\\.)*)"'
_OUTCOME = rf'(true|false|null|[01](?:\.0)?|"(?i:{"|".join(_WORDS)})")'
_ENTRY = re.compile(rf"\s*[{{,]\s*{_NAME}\s*:\s*{_OUTCOME}(?=[\s,}}])").match
_END_OR_CUT = re.compile(r'\s*(?:\}\s*|,?\s*(?:"[^"]*(?:"\s*:?\s*"?[\w.]*"?)?)?)').fullmatch
_FEWEST_UNASKED = 10


def fits(source: Source, options: ReadOptions) -> bool:
    """Whether a file has this shape, and the user has said whose results it holds."""
    return source.explicit and "model" in options.given and bool(_leading_entries(source))


def _recognise(source: Source) -> bool:
    """Settings and caches have the same shape, so the content must also read like results."""
    entries = _leading_entries(source)
    if len(entries) < _FEWEST_UNASKED:
        return False
    outcomes = set(entries.values())
    numbered = sum(any(map(str.isdigit, name)) for name in entries)
    in_words = all(outcome.startswith('"') for outcome in outcomes)
    return in_words or (outcomes >= {"true", "false"} and numbered > len(entries) / 2)


def _leading_entries(source: Source) -> dict[str, str]:
    """The entries at the start of the file, as they are spelt; none if one is no outcome."""
    entries, position = {}, 0
    while source.head.startswith("{") and (entry := _ENTRY(source.head, position)):
        entries[entry[1]], position = entry[2], entry.end()
    return entries if _END_OR_CUT(source.head, position) else {}


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    if not isinstance(source.outline, OBJECTS):
        raise source.error(None, "expected one JSON object, from each case to its outcome")
    evals.warn_of_unknown_model(source, options, "the file holds only outcomes")
    seen = set()
    # The outline would hide a case that stands twice.
    for case_id, value in read_members(source.path, source.parse_json):
        place = f"case {shown(case_id, 200)}"
        if case_id in seen:
            raise source.error(place, "it is listed twice")
        seen.add(case_id)
        with evals.errors_at(source, place):
            result = _result(value, options)
        yield place, {"case_id": case_id, "model": None, **repository_label(case_id), **result}


def _result(value: object, options: ReadOptions) -> Fields:
    if isinstance(value, bool):
        return {"outcome": "passed" if value else "failed"}
    if isinstance(value, str) and value.lower() in _WORDS:
        return {"outcome": _WORDS[value.lower()]}
    if value is None or isinstance(value, int | float):
        score = evals.as_score(value)
        return {**evals.graded(score, options), "scores": {"score": score}}
    raise ValueError(f"expected true, false, null, a score or an outcome, got {shown(value)}")


FORMAT = Format(name="case-outcomes", recognise=_recognise, read=_read, fallback=True)
