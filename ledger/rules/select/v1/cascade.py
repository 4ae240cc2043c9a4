"""Replay a cascade from the recorded trials of its stages."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ledger.errors import InputError, shown
from ledger.query.for_rules import exact_sum, field_sql, literal, statement
from ledger.records.trial import SERIES, clean_fields

COLUMNS = ", ".join(
    (
        *SERIES,
        *("id", "series_id", "fixture", "harness", "harness_version", "series_fingerprint"),
        *("happened_at", "received_at", "line", "cached", "outcome", "scores", "counts"),
        *("duration_s", "cost_usd", "usage", "run_id", "attempt", "repetition"),
    )
)
"""What a replayed trial has."""

_CONDITION = re.compile(r"\s*([^\s<>=!]+)\s*(<=|>=|!=|==|<|>|=)\s*([^\s<>=].*?)\s*").fullmatch
_NUMERIC = ("DOUBLE", "BIGINT", "INTEGER")


def replayed(
    trials: str, stages: Sequence[int], escalate_if: Iterable[str], usage: Iterable[str]
) -> str:
    """A subquery. `stages` are values of the column `arm`, and `usage` the fields to keep."""
    keys = [field.partition(".")[2] for field in usage if field.startswith("usage.")]
    spent = ", ".join(f"{literal(key)}: {_used(key)}" for key in dict.fromkeys(keys))
    query = statement(
        "cascade",
        Path(__file__).parent,
        trials=trials,
        columns=COLUMNS,
        stage=f"list_position({list(stages)}, arm)",
        stages=len(stages),
        escalates=" OR ".join(["outcome = 'ungradable'", *map(escalation_sql, escalate_if)]),
        duration=_if_all_known("duration_s", exact_sum("duration_s")),
        cost=_if_all_known("cost_usd", exact_sum("cost_usd")),
        usage=f"MAP {{{spent}}}::MAP(VARCHAR, DOUBLE)",
    )
    return f"({query})"


def escalation_sql(condition: str) -> str:
    """`scores.confidence < 0.8`, or `outcome != passed`. A missing number escalates."""
    field, operator, value = parse_condition(condition)
    column, sql_type = field_sql(field)
    if sql_type in _NUMERIC:
        return f"coalesce({column} {operator} '{_number(field, value)!r}'::DOUBLE, true)"
    if sql_type != "VARCHAR" or operator not in ("=", "==", "!="):
        raise InputError(f"{field} cannot be compared by {operator}")
    if field == "outcome":
        clean_fields({field: value})
    return f"{column} IS {'' if operator == '!=' else 'NOT '}DISTINCT FROM {literal(value)}"


def parse_condition(condition: str) -> tuple[str, str, str]:
    if not (found := _CONDITION(condition)):
        raise InputError(
            f'expected a condition such as "scores.confidence < 0.8", got {shown(condition)}'
        )
    return found[1], found[2], found[3].strip("'\"")


def _number(field: str, text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise InputError(f"{field} is a number, and {shown(text)} is not")


def _used(key: str) -> str:
    """Stages run one after another, so their peaks do not add up."""
    column = f"usage[{literal(key)}]"
    is_peak = re.search("peak|max|mem|rss|vram", key.lower())
    return _if_all_known(column, f"max({column})" if is_peak else exact_sum(column))


def _if_all_known(column: str, total: str) -> str:
    return f"if(count({column}) = count(*), {total}, NULL)"
