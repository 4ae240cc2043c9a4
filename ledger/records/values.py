"""Check one value of a field and give its stored form. `None` means "leave the field out"."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

from ledger.errors import InputError, shown
from ledger.records.canonical import MAX_SAFE_INTEGER, prepare_number, spell_number
from ledger.records.environment import mask_secrets, secret_values
from ledger.records.scrub import holds_token, scrub_name, scrub_prose, scrub_setting

MAX_NAME_CHARS = 4096
MAX_MESSAGE_CHARS = 1000
MAX_FAILURE_CHARS = 64_000
MAX_ENTRIES = 1000
MIN_PREFIX_CHARS = 4

Cleaner = Callable[[Any], object]

_GAP = "\n[…]\n"
_ANSI_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ID_OR_PREFIX = re.compile(f"[0-9a-f]{{{MIN_PREFIX_CHARS},64}}").fullmatch


def clean_name(value: object) -> str | None:
    """Text that names something. Whole numbers are welcome: CI run ids often are."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise InputError(f"expected text, got {shown(value)}")
    if len(value) > MAX_NAME_CHARS:
        raise InputError(f"{len(value):,} characters is over the limit of {MAX_NAME_CHARS:,}")
    if not value.isascii():
        if _SURROGATE.search(value):
            raise InputError(f"{shown(value)} is not valid Unicode")
        value = unicodedata.normalize("NFC", value)
    return scrub_name(value) or None


def are_clean_names(values: Collection[Any]) -> bool:
    """A quick test for many names at once. It may say no to some that are clean."""
    try:
        joined = "\n".join(values)
    except TypeError:
        return False
    fit = "" not in values and max(map(len, values), default=0) <= MAX_NAME_CHARS
    return fit and joined.isascii() and not holds_token(joined)


def clean_message(value: object) -> str | None:
    """Free text: without colour codes or credentials, and cut short."""
    if not isinstance(value, str):
        raise InputError(f"expected text, got {shown(value)}")
    # Scrub more than is kept, so that the cut cannot leave half a token unrecognised.
    text = _scrubbed(mask_secrets(value).lstrip()[: 4 * MAX_MESSAGE_CHARS]).lstrip()
    if len(text) > MAX_MESSAGE_CHARS:
        text = text[: MAX_MESSAGE_CHARS - 1] + "…"
    return text or None


def clean_failure_text(text: str) -> str:
    """As a message, but long, and cut in the middle: a traceback's end says the most."""
    return abridged(_scrubbed(abridged(text, 4 * MAX_FAILURE_CHARS)), MAX_FAILURE_CHARS)


def abridged(text: str, most: int) -> str:
    """The start and the end of a text, in at `most` so many characters."""
    if len(text) <= most:
        return text
    half = (most - len(_GAP)) // 2
    return text[:half] + _GAP + text[-half:]


def _scrubbed(text: str) -> str:
    text = strip_ansi(mask_secrets(text)).replace("\r\n", "\n")
    return scrub_prose(mask_secrets(_SURROGATE.sub("\ufffd", text))).rstrip()


def strip_ansi(text: str) -> str:
    return _ANSI_ESCAPE.sub("", text)


def clean_id(value: object) -> str | None:
    """The id of a record or blob, or a prefix that is still to be looked up."""
    if isinstance(value, str) and (not value or _ID_OR_PREFIX(value.lower())):
        return value.lower() or None
    raise InputError(f"expected an id (at least {MIN_PREFIX_CHARS} hex digits), got {shown(value)}")


def is_id_or_prefix(text: str) -> bool:
    return _ID_OR_PREFIX(text.lower()) is not None


def is_whole_id(value: object) -> bool:
    return isinstance(value, str) and len(value) == 64 and _ID_OR_PREFIX(value) is not None


def clean_number(value: object) -> object:
    if type(value) is float:
        return prepare_number(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"expected a number, got {shown(value)}")
    return prepare_number(int(value) if isinstance(value, Integral) else float(value))


def clean_amount(value: Any) -> object:
    number = clean_number(value)
    if value < 0:
        raise InputError(f"expected a number that is not negative, got {shown(value)}")
    return number


def integer_from(least: int, most: int = MAX_SAFE_INTEGER) -> Cleaner:
    def clean_integer(value: object) -> int:
        number = clean_number(value)
        if not isinstance(number, int) or not least <= number <= most:
            bound = f" from {least}" if least > -MAX_SAFE_INTEGER else ""
            raise InputError(f"expected a whole number{bound}, got {shown(value)}")
        return number

    return clean_integer


def clean_flag(value: object) -> bool | None:
    if not isinstance(value, bool):
        raise InputError(f"expected true or false, got {shown(value)}")
    return value or None


def clean_names(value: object) -> list[str] | None:
    """A set of names, sorted so that their order never makes two results differ."""
    if not isinstance(value, list | tuple | set | frozenset):
        raise InputError(f"expected a list of text, got {shown(value)}")
    _check_entries(len(value))
    return sorted({name for name in map(clean_name, value) if name}) or None


def map_of(clean_item: Cleaner) -> Callable[[object], dict[str, Any] | None]:
    def clean_map(value: object) -> dict[str, Any] | None:
        if not isinstance(value, Mapping):
            raise InputError(f"expected an object of names and values, got {shown(value)}")
        _check_entries(len(value))
        cleaned: dict[str, object] = {}
        for key, item in value.items():
            name = clean_name(key)
            if name is None or name in cleaned:
                raise InputError(f"the name {shown(key)} is empty or given twice")
            try:
                cleaned[name] = None if item is None else clean_item(item)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return {name: item for name, item in cleaned.items() if item is not None} or None

    return clean_map


def _clean_setting(value: object) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        prepare_number(value)
        return spell_number(value)
    return clean_name(value)


_clean_setting_map = map_of(_clean_setting)


def clean_settings(value: object) -> dict[str, str] | None:
    """A map of text. Numbers and booleans are spelt as in JSON: `temperature=0.7`."""
    settings = _clean_setting_map(value) or {}
    return {name: scrub_setting(name, text) for name, text in settings.items()} or None


def clean_labels(value: object) -> dict[str, str] | None:
    """As settings, but labels are in no key, so the environment's secrets can go too."""
    labels = clean_settings(value)
    if labels and secret_values():
        return {name: mask_secrets(text) for name, text in labels.items()}
    return labels


def _check_entries(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"{count:,} entries is over the limit of {MAX_ENTRIES:,}")
