"""Amounts in a budget: plain numbers in the field's own unit, or sizes such as `64 GiB`.

Stored decisions hold these spellings, so they never change.
"""

import re
from decimal import Decimal

from ledger.errors import InputError, shown

_BYTES = {
    "b": 1,
    "bytes": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_AMOUNT = re.compile(r"(-?[0-9]{1,18}(?:\.[0-9]+)?)\s*([A-Za-z]*)").fullmatch


def clean_amount(given: object) -> str:
    """The amount as it was written, so that a finding can quote it."""
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    found = _AMOUNT(f"{Decimal(str(given)).normalize():f}" if is_number else str(given).strip())
    if not found or (found[2] and found[2].lower() not in _BYTES):
        raise InputError(f'expected a number, or a size such as "64 GiB", got {shown(given)}')
    return f"{found[1]} {found[2]}".strip()


def in_units_of(field: str, amount: str) -> float:
    number, _, unit = amount.partition(" ")
    if not unit:
        return float(number)
    if not (each := bytes_per_unit(field)):
        raise InputError(
            f"the name {field} does not end in a unit such as _bytes or _gb, so {amount} cannot"
            " be converted; give a plain number in the field's own unit"
        )
    return float(Decimal(number) * _BYTES[unit.lower()] / each)


def spell_amount(field: str, value: float) -> str:
    if not (each := bytes_per_unit(field)):
        return f"{value:,.10g}"
    size = value * each
    unit = next((name for name in ("TB", "GB", "MB") if size >= _BYTES[name.lower()]), "kB")
    return f"{size / _BYTES[unit.lower()]:.1f} {unit}"


def bytes_per_unit(field: str) -> int | None:
    """For a field whose name ends in a unit of size."""
    return _BYTES.get(re.split("[._]", field)[-1].lower())
