"""`records.trial` for thousands of trials at once.

Each function gives what its namesake gives for one trial, at a third of the cost: it works
a column at a time, checks each distinct value once, and keeps its loops inside C.
"""

from array import array
from binascii import hexlify
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import repeat
from operator import add, itemgetter
from types import NoneType
from typing import Any
from zlib import adler32, crc32

import orjson
from blake3 import blake3

from ledger.records.canonical import BODY_OF_WHOLE_LINE, LINE, PLAIN_FRACTIONS, Record
from ledger.records.trial import (
    FIELDS,
    KEY,
    MAP_FIELDS,
    MAX_TRIAL_BYTES,
    OUTCOMES,
    clean_fields,
    key_setting,
    trial_line,
)

_ABSENT = ...
# Values of these types that are equal also clean alike, which does not hold for True and 1.
_PLAIN_TYPES = {str, int, float, NoneType, type(_ABSENT)}
_sorted_json = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS)
_body_of_whole_line = itemgetter(BODY_OF_WHOLE_LINE)
_marks = itemgetter("kind", "v", "outcome")
_TRIAL_MARKS = {("trial", 1, outcome) for outcome in OUTCOMES}


def clean_all(rows: Sequence[Record], names: Iterable[str]) -> None:
    """Clean rows in place; `names` are all their keys. On an error, none has been changed."""
    changes = [(name, _cleaned_column(name, _column(rows, name, _ABSENT))) for name in names]
    for name, column in changes:
        for row, value in zip(rows, column, strict=False):
            if value is None:
                del row[name]
            elif value is not _ABSENT:
                row[name] = value


def trial_lines(trials: Sequence[Record], names: Iterable[str]) -> bytes:
    """The stored lines of cleaned trials; `names` holds every map field that any may have."""
    for trial in trials:
        trial["kind"], trial["v"] = "trial", 1
    complete = all(_column(trials, "case_id")) and all(_column(trials, "outcome"))
    if complete and MAP_FIELDS.isdisjoint(names):
        bodies = _each_as_json(trials, b"},{")
        if max(map(len, bodies)) <= MAX_TRIAL_BYTES:
            return b"".join(_framed(bodies))
    return b"".join(map(trial_line, trials))


def sound_trials(lines: Sequence[bytes]) -> list[Record] | None:
    """The records of stored lines, if each is plainly a trial in canonical form under its id."""
    bodies = list(map(_body_of_whole_line, lines))
    try:
        trials = list(map(orjson.loads, bodies))
        is_sound = (
            _sorted_json(trials) == b"[%b]" % b",".join(bodies)
            and set(map(_marks, trials)) <= _TRIAL_MARKS
            and set(map(type, _column(trials, "case_id"))) == {str}
            and _framed(bodies) == lines
        )
    except (ValueError, TypeError, KeyError):
        return None
    return trials if is_sound else None


def key_hashes(trials: Sequence[Record], names: Collection[str] = ()) -> "array[int]":
    """`names` are all their keys, if the caller has collected them already."""
    names, count = names or set().union(*trials), len(trials)
    cases = map(str.encode, _column(trials, "case_id"))
    columns = [
        _column(trials, name, FIELDS[name].default)
        if name in names
        else [FIELDS[name].default] * count
        for name in KEY[1:]
    ]
    if trials and all(column.count(column[0]) == count for column in columns):
        setting = key_setting(trials[0])
        high, low = crc32(setting), adler32(setting)
        return array("Q", [crc32(case, high) << 32 | adler32(case, low) for case in cases])
    keys = map(add, _each_as_json(list(zip(*columns, strict=True)), b"],["), cases)
    return array("Q", [crc32(key) << 32 | adler32(key) for key in keys])


def _framed(bodies: list[bytes]) -> list[bytes]:
    return [LINE % (hexlify(blake3(each).digest()), each) for each in bodies]


def _each_as_json(values: Sequence[object], joint: bytes) -> list[bytes]:
    """One call and a split at each `joint`, unless a value holds that too."""
    pieces = _sorted_json(values)[1:-1].replace(joint, joint.replace(b",", b"\n")).split(b"\n")
    return pieces if len(pieces) == len(values) else list(map(_sorted_json, values))


def _column(rows: Sequence[Record], name: str, default: object = None) -> list[Any]:
    try:
        return list(map(itemgetter(name), rows))
    except KeyError:
        return list(map(dict.get, rows, repeat(name), repeat(default)))


def _cleaned_column(name: str, values: list[Any]) -> list[Any]:
    """Each value's stored form, or nothing if all have it already."""
    try:
        field, distinct = FIELDS[name], set(values)
    except (KeyError, TypeError):  # no such field, or maps and lists
        return [_cleaned(name, value) for value in values]
    distinct.discard(_ABSENT)
    if field.are_clean and field.are_clean(distinct):
        return []
    types = set(map(type, values))
    if not types <= _PLAIN_TYPES:
        return [_cleaned(name, value) for value in values]
    if types == {float} and field.sql == "DOUBLE":
        low, high = PLAIN_FRACTIONS
        distinct = {each for each in distinct if not low <= each < high or each.is_integer()}
    if not distinct:
        return []
    given = distinct - {None, ""}
    stored = dict.fromkeys(distinct) | dict(zip(given, map(field.clean, given), strict=True))
    # 1.0 equals 1, but is spelt otherwise; and a null has to go.
    if types.isdisjoint({float, NoneType}) and list(stored) == list(stored.values()):
        return []
    return list(map(stored.get, values, values))


def _cleaned(name: str, value: object) -> object:
    return value if value is _ABSENT else clean_fields({name: value}).get(name)
