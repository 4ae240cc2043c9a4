"""The shape of a decision record, and of a baseline. `docs/decisions.md` explains the first."""

from collections.abc import Iterator, Mapping
from typing import Any

from ledger.records.canonical import Record

# A list holds the shape of its items. A name that ends in `?` may be absent.
_SHAPE: dict[str, Any] = {
    "rule": str,
    "rule_version": int,
    "policy": str,
    "question?": {},
    "decided_at": str,
    "heads?": [str],
    "absent?": [str],
    "evidence": {
        "count": int,
        "digest": str,
        "trials?": [{}],
        "records?": [str],
        "decisions?": [str],
    },
    "verdict": str,
    "summary": str,
    "figures?": {},
    "findings?": [{"subject": str, "verdict": str, "reason": str, "figures?": {}, "cites?": [str]}],
    "omitted?": {},
    "retractions?": [{"id": str, "reason": str, "trials": int}],
    "more_retractions?": int,
    "otherwise?": {"ungradable": str, "verdict": str},
}
_BASELINE_SHAPE: dict[str, Any] = {
    "selection": {},
    "blob": str,
    "evidence": {"trials?": [{}], "records?": [str]},
    "keep?": [str],
    "heads": [str],
    "absent?": [str],
}


def malformation(record: Record) -> str | None:
    """Why a record cannot be read as a decision, if it cannot."""
    if record.get("kind") != "decision":
        return f"it is a {record.get('kind')} record"
    if record.get("v") != 1:
        return f"it has version {record.get('v')}, and this release reads version 1"
    return _misfit_of(record, _SHAPE)


def baseline_malformation(record: Record) -> str | None:
    return _misfit_of(record, _BASELINE_SHAPE)


def _misfit_of(record: Record, shape: Mapping[str, Any]) -> str | None:
    place = _misfit(record, shape, "")
    return place and f"{place.removeprefix('.')} is missing or of the wrong type"


def _misfit(value: object, shape: Any, place: str) -> str | None:
    if isinstance(shape, type):
        return None if type(value) is shape else place
    if isinstance(shape, list) and isinstance(value, list):
        parts = [(item, shape[0], f"{place}[{index}]") for index, item in enumerate(value)]
    elif isinstance(shape, Mapping) and isinstance(value, Mapping):
        named = ((key.removesuffix("?"), key.endswith("?"), part) for key, part in shape.items())
        parts = [
            (value.get(name), part, f"{place}.{name}")
            for name, optional, part in named
            if name in value or not optional
        ]
    else:
        return place
    for part in parts:
        if misfit := _misfit(*part):
            return misfit
    return None


def present(figures: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The figures that are worth showing."""
    return ((name, value) for name, value in figures.items() if value not in (None, "", [], {}))
