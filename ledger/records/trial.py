"""The trial: its fields, how they are checked, and what makes two trials the same."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import adler32, crc32

import attrs

from ledger.errors import InputError, shown, suggestion
from ledger.records import values
from ledger.records.canonical import MAX_SAFE_INTEGER, Record, encode_prepared, frame, prepare
from ledger.records.times import are_clean_times, clean_time

OUTCOMES = ("passed", "failed", "ungradable", "skipped")
# From here on, sorting pays for its import, and takes a tenth of the memory.
_WORTH_NUMPY = 300_000
MAX_TRIAL_BYTES = 2**20


@attrs.frozen(kw_only=True)
class Trial:
    """One execution of one case, and how it ended. Checked when it is appended.

    `docs/trials.md` explains each field.
    """

    case_id: str
    outcome: str
    model: str | None = None
    cli_version: str | None = None
    policy_version: str | None = None
    params: Mapping[str, str] | None = None
    prompt: str | None = None
    fixture: str | None = None
    harness: str | None = None
    series_identity: str | None = None
    series_fingerprint: str | None = None
    harness_version: str | None = None
    run_id: str | None = None
    part: str | None = None
    attempt: int | None = None
    repetition: int | None = None
    retry: int | None = None
    cached: bool = False
    registration: str | None = None
    commit_sha: str | None = None
    branch: str | None = None
    started_at: datetime | str | None = None
    duration_s: float | None = None
    cost_usd: float | None = None
    scores: Mapping[str, float] | None = None
    counts: Mapping[str, int] | None = None
    usage: Mapping[str, float] | None = None
    failure_class: str | None = None
    message: str | None = None
    violations: Sequence[str] | None = None
    labels: Mapping[str, str] | None = None
    artifacts: Mapping[str, str | bytes] | None = None


TrialLike = Trial | Mapping[str, Any]


class FieldType(NamedTuple):
    clean: values.Cleaner
    sql: str
    default: object = None
    """What an absent field counts as, in a key and in SQL."""
    are_clean: Callable[[set[Any]], bool] | None = None
    """A quick test that `clean` would change none of many values."""

    @property
    def is_map(self) -> bool:
        return self.sql.startswith("MAP")


def _clean_outcome(value: object) -> object:
    if value not in OUTCOMES:
        raise InputError(f"expected passed, failed, ungradable or skipped, got {shown(value)}")
    return value


def _remembering(clean: values.Cleaner) -> values.Cleaner:
    # Most values repeat from trial to trial, and a cache hit runs no Python code.
    return lru_cache(maxsize=2**16, typed=True)(clean)


_MAX_ORDINAL = 2**31 - 1
_NAME = FieldType(_remembering(values.clean_name), "VARCHAR", are_clean=values.are_clean_names)
_ID = FieldType(values.clean_id, "VARCHAR")
_ORDINAL = FieldType(_remembering(values.integer_from(1, _MAX_ORDINAL)), "INTEGER", 1)
_AMOUNT = FieldType(_remembering(values.clean_amount), "DOUBLE")
_SETTINGS = FieldType(values.clean_settings, "MAP(VARCHAR, VARCHAR)")
_NUMBERS = FieldType(values.map_of(values.clean_number), "MAP(VARCHAR, DOUBLE)")
_NOT_NAMES = {
    "outcome": FieldType(_remembering(_clean_outcome), "VARCHAR"),
    "params": _SETTINGS,
    "prompt": _ID,
    "fixture": _ID,
    "harness": _ID,
    "attempt": _ORDINAL,
    "repetition": _ORDINAL,
    "retry": FieldType(_remembering(values.integer_from(0, _MAX_ORDINAL)), "INTEGER", 0),
    "cached": FieldType(values.clean_flag, "BOOLEAN", False),
    "registration": _ID,
    "started_at": FieldType(clean_time, "TIMESTAMP", are_clean=are_clean_times),
    "duration_s": _AMOUNT,
    "cost_usd": _AMOUNT,
    "scores": _NUMBERS,
    "counts": FieldType(
        values.map_of(values.integer_from(-MAX_SAFE_INTEGER)), "MAP(VARCHAR, BIGINT)"
    ),
    "usage": _NUMBERS,
    "message": FieldType(values.clean_message, "VARCHAR"),
    "violations": FieldType(values.clean_names, "VARCHAR[]"),
    "labels": _SETTINGS._replace(clean=values.clean_labels),
    "artifacts": FieldType(values.map_of(values.clean_id), "MAP(VARCHAR, VARCHAR)"),
}
FIELDS = {field.name: _NOT_NAMES.get(field.name, _NAME) for field in attrs.fields(Trial)}
MAP_FIELDS = frozenset(name for name, field in FIELDS.items() if field.is_map)

DIRTY = "-dirty"
"""Ends the fingerprint of a trial that consumed uncommitted changes."""
FAILURE_TEXT = "failure_text"
"""The key of a reader's row that has a traceback and output, and the artifact that keeps them."""
TEXTS = ("input", "target", "output", "explanation")
"""The artifacts that keep what an eval asked, and what was said."""
JOB_URL = "job_url"
"""The label that has the address of the CI job."""
SUBJECT = ("model", "cli_version", "policy_version", "params", "prompt")
SERIES = ("case_id", "series_identity", *SUBJECT)
KEY = ("case_id", *SUBJECT, "run_id", "attempt", "part", "repetition", "retry")
RESULT = (
    "outcome",
    "scores",
    "counts",
    "violations",
    "cached",
    "registration",
    "commit_sha",
    "series_identity",
)
NUMBERING = frozenset({"part", "repetition", "retry"})
"""With none of these, nothing tells a trial from the next one of its case."""
CITED_KINDS = ("fixture", "prompt", "harness", "registration")
"""The fields that hold a record's id; each is named after that record's kind."""

_CLEANERS = {name: field.clean for name, field in FIELDS.items()}
_KEY_DEFAULTS = tuple(FIELDS[name].default for name in KEY)


def clean_fields(fields: Mapping[str, Any]) -> Record:
    """Check trial fields and give their stored form, without those that are absent or empty."""
    try:
        cleaned = {name: _CLEANERS[name](value) for name, value in fields.items()}
    except (InputError, KeyError, TypeError):
        cleaned = _clean_one_by_one(fields)
    if None in cleaned.values():
        return {name: value for name, value in cleaned.items() if value is not None}
    return cleaned


def trial_line(cleaned: Record) -> bytes:
    """The stored line for the result of `clean_fields`, which gains `kind` and `v`."""
    if "case_id" not in cleaned or "outcome" not in cleaned:
        raise InputError(f"{'outcome' if 'case_id' in cleaned else 'case_id'} is missing")
    cleaned["kind"], cleaned["v"] = "trial", 1
    body = encode_prepared(cleaned if MAP_FIELDS.isdisjoint(cleaned) else prepare(cleaned))
    if len(body) > MAX_TRIAL_BYTES:
        raise InputError(f"a trial of {len(body):,} bytes is over the limit of 1 MiB")
    return frame(body)


def key_bytes(trial: Record) -> bytes:
    """Equal exactly for trials with the same key."""
    return encode_prepared([*map(trial.get, KEY, _KEY_DEFAULTS)])


def result_bytes(trial: Record) -> bytes:
    """Equal exactly for stored trials with the same result."""
    return encode_prepared([*map(trial.get, RESULT)])


def key_hash(trial: Record) -> int:
    """A cheap 64-bit filter: where no hash repeats, comparing keys can be spared."""
    key = key_setting(trial) + trial["case_id"].encode()
    return crc32(key) << 32 | adler32(key)


def key_setting(trial: Record) -> bytes:
    """All of the key but the case. It comes first in the hash, as many trials share it."""
    return encode_prepared([*map(trial.get, KEY[1:], _KEY_DEFAULTS[1:])])


def repeated(hashes: Sequence[int]) -> set[int]:
    """The hashes that occur more than once."""
    if len(hashes) < 2:
        return set()
    if len(hashes) < _WORTH_NUMPY:
        return {value for value, count in Counter(hashes).items() if count > 1}
    import numpy as np

    ordered = np.sort(np.asarray(hashes, np.uint64))
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())


def _clean_one_by_one(fields: Mapping[str, Any]) -> Record:
    """The slow way, which passes over nulls and names every field that is wrong."""
    cleaned, problems = {}, []
    for name, value in fields.items():
        if name not in FIELDS:
            hint = suggestion(str(name), list(FIELDS))
            problems.append(f"{shown(name)} is not a trial field{hint}")
        elif value is not None and value != "":
            try:
                # Unwrapped, because a cache cannot take an unhashable value.
                cleaned[name] = inspect.unwrap(_CLEANERS[name])(value)
            except InputError as error:
                problems.append(f"{name}: {error}")
    if problems:
        raise InputError("; ".join(problems))
    return cleaned
