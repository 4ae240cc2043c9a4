"""What the readers of evaluation runners share."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ledger.errors import shown
from ledger.formats.base import Fields, Json, ReadOptions
from ledger.records.canonical import digest
from ledger.sources.discovery import open_sources
from ledger.sources.large_json import in_memory
from ledger.sources.source import Place, Source

TOKEN_COUNTS = ("input_tokens", "output_tokens", "total_tokens")
"""The keys of `usage`, in every format."""

# A weighted sum that should be 1 often falls short of it in the last digits.
_MARK_TOLERANCE = 1e-6
_MAX_TEXT_CHARS = 200
# Seeds, timeouts and concurrency are left out: they change from run to run of one subject.
_GENERATION_SETTINGS = (
    "temperature",
    "top_p",
    "top_k",
    "max_tokens",
    "max_output_tokens",
    "max_gen_toks",
    "frequency_penalty",
    "presence_penalty",
    "effort",
    "reasoning_effort",
    "reasoning_tokens",
    "verbosity",
)
_NEXT_KEY = re.compile(r'\s*[{,]\s*"((?:[^"\\]|\\.)*)"\s*:\s*').match


def leading_keys(text: str) -> list[str]:
    """The keys of the JSON object that opens `text`, as far as the text is whole."""
    keys, position = [], 0
    skip_value = json.JSONDecoder().raw_decode
    while text.startswith("{") and (match := _NEXT_KEY(text, position)):
        keys.append(match[1])
        try:
            _, position = skip_value(text, match.end())
        except (ValueError, RecursionError):
            break
    return keys


def first_line_keys(source: Source) -> set[str]:
    """The keys on the first line of JSON Lines, even if that line is cut."""
    return set(source.first_object or leading_keys(source.head.partition("\n")[0]))


@contextmanager
def side_file(source: Source, name: str) -> Iterator[Source | None]:
    """The file of that name beside `source`, unpacked and decoded as any other, if it is there."""
    names = (name, f"{name}.gz")
    paths = [source.origin.with_name(name) for name in names] if source.origin else []
    present = [path for path in paths if path.is_file()]
    with TemporaryDirectory() as scratch:
        yield next(open_sources(present, Path(scratch)), None)


def as_score(value: object) -> float | None:
    """A finite number, also from a boolean or from digits in quotes; else `None`."""
    if not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def ordinal(entry: Json, name: str) -> int | None:
    """An index or count, also where a tool has rewritten 1 as 1.0 or "1"."""
    value = entry.get(name)
    number = as_score(value)
    if value is not None and (number is None or not number.is_integer()):
        raise ValueError(f"{name}: expected a whole number, got {shown(value)}")
    return None if number is None else int(number)


def identifier(entry: Json, name: str) -> str | int:
    """A case's own id, which is text or a whole number."""
    value = entry.get(name)
    found = value if isinstance(value, str) else ordinal(entry, name)
    if found is None or found == "":
        raise ValueError(f"{name} is missing")
    return found


@contextmanager
def errors_at(source: Source, place: Place) -> Iterator[None]:
    """Report an entry of an unexpected shape at its own place."""
    try:
        yield
    except ValueError as error:
        raise source.error(place, error) from None
    except KeyError as error:
        raise source.error(place, f"{error.args[0]} is missing") from None
    except (AttributeError, TypeError) as error:
        raise source.error(place, f"a field has the wrong type: {error}") from None


def graded(score: float | None, options: ReadOptions) -> Fields:
    """The outcome of a score. Unless the user says otherwise, it takes 1 to pass."""
    if score is None:
        return ungradable("no_score")
    mark = 1.0 if options.pass_mark is None else options.pass_mark
    if options.pass_mark is None and score > mark + _MARK_TOLERANCE:
        cause = f"the score {score:g} seems to be on a scale where 1 is too little to pass"
        options.doubts.note("--pass-mark", cause)
    reached = score >= mark or math.isclose(score, mark, rel_tol=_MARK_TOLERANCE)
    return {"outcome": "passed" if reached else "failed"}


def ungradable(failure_class: str, message: object = None) -> Fields:
    text = None if message is None else str(message)
    return {"outcome": "ungradable", "failure_class": failure_class, "message": text}


def token_usage(counts: Json | None) -> Fields:
    return {name: as_score((counts or {}).get(name)) for name in TOKEN_COUNTS}


def total(entries: Iterable[Json], name: str) -> float | None:
    """The sum of a figure over the entries that have it; `None` if none does."""
    figures = [figure for entry in entries if (figure := as_score(entry.get(name))) is not None]
    return sum(figures) if figures else None


def generation_params(config: Json) -> dict[str, Any]:
    """The settings in `config` that make a model another subject."""
    settings = {name: config.get(name) for name in _GENERATION_SETTINGS}
    return {
        name: as_setting(value) if (number := as_score(value)) is None else number
        for name, value in settings.items()
        if value is not None
    }


def as_setting(value: object) -> str | None:
    """Any JSON value, as short text for `params`, `labels` or a name."""
    if value is None:
        return None
    return shortened(value if isinstance(value, str) else _spelt(value))


def shortened(text: str) -> str:
    """Text of a readable length that still differs from other text."""
    if len(text) <= _MAX_TEXT_CHARS:
        return text
    return f"{text[:_MAX_TEXT_CHARS]}…{fingerprint(text)}"


def fingerprint(value: object) -> str:
    """A short name for a JSON value, the same however the file was laid out."""
    return digest(_spelt(value).encode(errors="replace"))[:12]


def from_unix_time(value: object) -> datetime | None:
    """The time from seconds or milliseconds, unless it is absent or a placeholder such as 0."""
    number = as_score(value) or 0
    seconds = number / 1000 if number > 1e12 else number
    return datetime.fromtimestamp(seconds, UTC) if 1e9 < seconds < 1e10 else None


def timing(start: str | None, end: str | None) -> Fields:
    """`started_at` and `duration_s` from two times in ISO 8601."""
    if not (start and end):
        return {"started_at": start}
    elapsed = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return {"started_at": start, "duration_s": max(elapsed.total_seconds(), 0)}


def warn_of_unknown_model(source: Source, options: ReadOptions, why: str) -> None:
    if "model" not in options.given:
        source.warn(None, f"the model is unknown, since {why}; name it with --model")


def _whole_or_float(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _spelt(value: object) -> str:
    """One spelling for each JSON value: keys are sorted, and 1.0 is 1."""
    value = json.loads(json.dumps(value, default=in_memory), parse_float=_whole_or_float)
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
