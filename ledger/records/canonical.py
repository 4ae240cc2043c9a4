"""Canonical JSON (RFC 8785), record ids, and the stored line that joins them.

orjson's sorted output is canonical except for some floats and for the order of keys
outside the Basic Multilingual Plane. `prepare` spells out just those values.
"""

import math
from binascii import hexlify
from typing import Any

import orjson
from blake3 import blake3

from ledger.errors import InputError, shown

Record = dict[str, Any]

MAX_RECORD_BYTES = 16 * 2**20
MAX_DEPTH = 32
MAX_SAFE_INTEGER = 2**53
PLAIN_FRACTIONS = (1e-4, 1e15)
"""In this range, orjson spells a fraction as RFC 8785 does."""

LINE = b'{"id":"%b","record":%b}\n'
# These cut a line that has lost its newline.
LINE_ID = slice(7, 71)
LINE_BODY = slice(82, -1)
BODY_OF_WHOLE_LINE = slice(LINE_BODY.start, -2)


def canonical_bytes(value: object) -> bytes:
    """The RFC 8785 encoding of a JSON value."""
    return encode_prepared(prepare(value))


def encode_prepared(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"cannot be stored as JSON: {error}") from None


def digest(data: bytes) -> str:
    """BLAKE3-256 in lower-case hex: the id of a record, a blob or a segment."""
    return blake3(data).hexdigest()


def frame(body: bytes) -> bytes:
    """The stored line for a record's canonical bytes."""
    return LINE % (hexlify(blake3(body).digest()), body)


def record_line(record: Record) -> bytes:
    body = canonical_bytes(record)
    if len(body) > MAX_RECORD_BYTES:
        raise InputError(
            f"a {record['kind']} record of {len(body):,} bytes is over the limit of "
            f"{MAX_RECORD_BYTES:,}"
        )
    return frame(body)


def record_id(record: Record) -> str:
    return line_id(record_line(record))


def line_id(line: bytes) -> str:
    return line[LINE_ID].decode("ascii", "replace")


def count_lines(data: bytes) -> int:
    """Six times as fast as `bytes.count`, which looks at one byte at a time."""
    return len(data) - len(data.replace(b"\n", b""))


def new_record(kind: str, **fields: object) -> Record:
    """A version 1 record. Absent and empty fields are left out, so that old ids never move."""
    present = {name: value for name, value in fields.items() if value not in (None, [], {}, "")}
    return {"kind": kind, "v": 1, **present}


def prepare(value: object, depth: int = 0) -> object:
    """A value that orjson, sorting keys, encodes canonically."""
    if depth > MAX_DEPTH:
        raise InputError(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return _prepare_object({key: prepare(item, depth + 1) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return [prepare(item, depth + 1) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return prepare_number(value)
    return value


def prepare_number(number: float) -> object:
    if isinstance(number, int):
        return number if abs(number) <= MAX_SAFE_INTEGER else _prepare_large_integer(number)
    if not math.isfinite(number):
        raise InputError(f"expected a finite number, got {number}")
    if number.is_integer() and abs(number) <= MAX_SAFE_INTEGER:
        return int(number)
    if PLAIN_FRACTIONS[0] <= abs(number) < PLAIN_FRACTIONS[1]:
        return float(number)
    return orjson.Fragment(spell_number(number))


def spell_number(number: float) -> str:
    """A double as ECMAScript prints it (RFC 8785, section 3.2.2.3)."""
    if number == 0:
        return "0"
    sign = "-" if number < 0 else ""
    mantissa, _, exponent = repr(abs(float(number))).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    point = len(digits) - len(fraction) + int(exponent or 0)
    digits = digits.rstrip("0")
    if len(digits) <= point <= 21:
        return sign + digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{sign}{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    return f"{sign}{digits[0]}{'.' if digits[1:] else ''}{digits[1:]}e{point - 1:+d}"


def _prepare_large_integer(number: int) -> object:
    if number.bit_length() < 1024:
        spelling = spell_number(float(number))
        # The second test lets our own spelling of a large double be read back.
        if float(number) == number or spelling == str(number):
            return orjson.Fragment(spelling)
        raise InputError(f"the integer {shown(number)} does not fit a double exactly")
    raise InputError("an integer is too large for a double")


def _prepare_object(members: dict[Any, object]) -> object:
    if not all(isinstance(key, str) for key in members):
        raise InputError("every key of a JSON object must be text")
    if all(key.isascii() or max(key) <= "\uffff" for key in members):
        return members
    # RFC 8785 sorts by UTF-16 code unit; orjson sorts by code point.
    keys = sorted(members, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
    pairs = (encode_prepared(key) + b":" + encode_prepared(members[key]) for key in keys)
    return orjson.Fragment(b"{" + b",".join(pairs) + b"}")
