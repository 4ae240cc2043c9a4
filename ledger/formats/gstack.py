"""gstack's `trial-outcomes.jsonl`: one numbered trial to a line."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ledger.errors import shown
from ledger.formats.base import Fields, Format, ReadOptions, Row
from ledger.records.trial import DIRTY
from ledger.sources.source import Source

SCHEMA = "gstack-trial-outcome/v1"
UNCOMMITTED = "uncommitted"
"""A field that `ledger stamp` adds, since the schema's fingerprint has no room for the mark."""

# Any version is recognised, so that a newer one is refused by name.
_NAMES_SCHEMA = re.compile(r'"schema"\s*:\s*"gstack-trial-outcome\\?/').search
_LABELS = (
    "tier",
    "kind",
    "file",
    "lane",
    "source",
    "quarantined",
    "failure_cause",
    "exit_reason",
    "input_identity",
)


class _Constraint(NamedTuple):
    expected: str
    holds: Callable[[Any], object]


def _one_of(*choices: str) -> _Constraint:
    return _Constraint(" or ".join(choices), lambda value: value in choices)


def _whole_from(least: int) -> _Constraint:
    return _Constraint(
        f"a whole number from {least}",
        lambda value: _AMOUNT.holds(value) and value >= least and value == int(value),
    )


def _matching(expected: str, pattern: str) -> _Constraint:
    matches = re.compile(pattern, re.ASCII | re.DOTALL).fullmatch
    return _Constraint(expected, lambda value: type(value) is str and matches(value))


def _has(value: object, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _is_list_of(value: object, sizes: range, *keys: str) -> bool:
    return type(value) is list and len(value) in sizes and all(_has(item, *keys) for item in value)


def _is_panel(value: Any) -> bool:
    return (
        _has(value, "n", "k")
        and all(_ORDINAL.holds(value[key]) for key in "nk")
        and value["k"] <= value["n"]
    )


def _is_failure_detail(value: Any) -> bool:
    if _has(value, "judge"):
        return _is_list_of(value["judge"], range(1, 9), "dimension", "mean", "threshold", "samples")
    return _has(value, "expected", "received")


_AMOUNT = _Constraint(
    "a number that is not negative",
    lambda value: type(value) in (int, float) and 0 <= value < math.inf,
)
_ORDINAL = _whole_from(1)
_FLAG = _Constraint("true or false", lambda value: type(value) is bool)
_TEXT = _Constraint("text", lambda value: type(value) is str)
_NAME = _matching("text that is not empty", ".+")
_BRIEF = _matching("text of at most 300 characters", ".{0,300}")
_REQUIRED = {
    "schema": _one_of(SCHEMA),
    "case": _NAME,
    "file": _NAME,
    "tier": _NAME,
    "kind": _one_of("rule", "behavior", "judge"),
    "panel": _Constraint("whole numbers n and k with 1 <= k <= n", _is_panel),
    "trial": _ORDINAL,
    "attempt": _ORDINAL,
    "policy_version": _whole_from(0),
    "outcome": _one_of("passed", "failed", "skipped"),
    "duration_ms": _AMOUNT,
    "cost_usd": _AMOUNT,
    "quarantined": _FLAG,
    "execution": _one_of("executed", "reused"),
    "source": _one_of("shard", "junit", "backfill"),
}
_CONSTRAINTS = {
    **_REQUIRED,
    **dict.fromkeys(("run_id", "sha", "lane", "model", "cli_version", "recorded_at"), _TEXT),
    "input_identity": _TEXT,
    "exit_reason": _TEXT,
    "error": _BRIEF,
    "failure_cause_evidence": _BRIEF,
    "failure_class": _one_of("assertion", "contract", "timeout", "infra"),
    "failure_cause": _one_of(
        "contract",
        "pre_turn_infra",
        "api_error",
        "refusal",
        "provider_stall",
        "session_timeout",
        "observer_timeout",
        "assertion",
        "unknown",
    ),
    "failure_detail": _Constraint(
        "expected and received, or 1 to 8 judge rows", _is_failure_detail
    ),
    "sessions": _Constraint(
        "at most 32 objects with key, runner, elapsed_ms and end",
        lambda value: _is_list_of(value, range(33), "key", "runner", "elapsed_ms", "end"),
    ),
    "cost_known": _FLAG,
    "series_identity": _matching("1 to 64 letters, digits, '_', '.' or '-'", r"[\w.-]{1,64}"),
    "series_fingerprint": _matching("16 hex digits", "[0-9a-f]{16}"),
    "harness_version": _whole_from(0),
}


def line_problems(line: Mapping[str, Any]) -> list[str]:
    """All that is wrong with one line. Fields that the schema does not name are allowed."""
    problems = [f"{name} is missing" for name in _REQUIRED if line.get(name) is None]
    for name, value in line.items():
        if value is not None and name in _CONSTRAINTS and not _CONSTRAINTS[name].holds(value):
            problems.append(f"{name}: expected {_CONSTRAINTS[name].expected}, got {shown(value)}")
    return problems or list(_contradictions(line))


def _contradictions(line: Mapping[str, Any]) -> Iterator[str]:
    if line["trial"] > line["panel"]["n"]:
        yield f"trial {line['trial']} is beyond its panel of {line['panel']['n']}"
    if line["outcome"] != "failed":
        for name in ("failure_class", "failure_cause"):
            if line.get(name) is not None:
                yield f"{name} is set, but the outcome is {line['outcome']}"
    elif line.get("failure_class") is None:
        yield "failure_class is missing from a failed trial"


def _recognise(source: Source) -> bool:
    if source.first_object:
        return str(source.first_object.get("schema")).startswith("gstack-trial-outcome/")
    opening = source.head.partition("\n")[0]
    return opening.startswith("{") and bool(_NAMES_SCHEMA(opening))


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    for number, line in source.json_lines():
        if problems := line_problems(line):
            raise source.error(number, "; ".join(problems))
        yield number, _trial(line)


def _trial(line: Mapping[str, Any]) -> Fields:
    failure_class = line.get("failure_class")
    harness_version = line.get("harness_version")
    fingerprint = line.get("series_fingerprint")
    if fingerprint and line.get(UNCOMMITTED) is True:
        fingerprint += DIRTY
    return {
        "case_id": line["case"],
        "outcome": "ungradable" if failure_class == "infra" else line["outcome"],
        "model": line.get("model"),
        "cli_version": line.get("cli_version"),
        "policy_version": int(line["policy_version"]),
        "series_identity": line.get("series_identity"),
        "series_fingerprint": fingerprint,
        "harness_version": None if harness_version is None else int(harness_version),
        "run_id": line.get("run_id"),
        "attempt": line["attempt"],
        "repetition": line["trial"],
        "cached": line["execution"] == "reused",
        "commit_sha": line.get("sha"),
        "started_at": line.get("recorded_at"),
        "duration_s": line["duration_ms"] / 1000,
        "cost_usd": None if line.get("cost_known") is False else line["cost_usd"],
        "failure_class": failure_class,
        "message": line.get("error") or line.get("failure_cause_evidence"),
        "violations": ["contract"] if failure_class == "contract" else None,
        "labels": {
            **{name: line[name] for name in _LABELS if name in line},
            "panel_n": line["panel"]["n"],
            "panel_k": line["panel"]["k"],
        },
    }


FORMAT = Format(name="gstack", recognise=_recognise, read=_read, numbered=True, line_by_line=True)
