"""Mask the values of environment variables whose names mark them as secret.

Only text that is in neither a trial's key nor its result may be masked. Otherwise one trial,
taken in under two environments, would count twice.
"""

import html
import json
import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from urllib.parse import quote

from ledger.records.scrub import REDACTED

_SECRET_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credential|apikey)s?(?:_|\d*$)"
    r"|(?:api|access|private)_key|_(?:key|pass|pwd|pat|auth|dsn)$|webhook(?:_url)?$"
    r"|connection_string$",
    re.IGNORECASE,
).search
_ABOUT_A_SECRET = re.compile(
    r"_(?:file|path|dir|name|user|username|id|type|endpoint)$|token\w*_ur[il]$|cache_key$",
    re.IGNORECASE,
).search
# A plain word such as `postgres`, a small number, or a path: masking it would garble much else.
_EVERYDAY = re.compile(r".{,7}|[A-Z]?[a-z]{,12}|[A-Z]{,12}|[0-9.]{,11}|[~.]?(?:/[a-z0-9._-]+)+")
_LEAST_LINE_CHARS = 16


@cache
def secret_values() -> dict[str, str]:
    """Each spelling of a secret, longest first, with the name of its variable."""
    names = _secret_names(tuple(os.environ))
    return _by_spelling(tuple((name, os.environ[name]) for name in names))


def reread_environment() -> None:
    """Reading it costs more than a trial does, so that is done once for each append."""
    secret_values.cache_clear()


def mask_secrets(text: str) -> str:
    for value in secret_values():
        text = text.replace(value, REDACTED)
    return text


def variables_in(data: bytes) -> set[str]:
    """The names of the secret variables whose values these bytes hold."""
    return {name for value, name in secret_values().items() if value.encode() in data}


class SecretCheck:
    """`variables_in` for a warning on many small appends, each a quarter faster with this.

    It lists the environment again only when that changes size, so it must not decide what to mask.
    """

    def __init__(self) -> None:
        self._variables = -1
        self._values: list[bytes] = []

    def finds_one(self, data: bytes) -> bool:
        if self._variables != len(os.environ):
            self._variables = len(os.environ)
            self._values = [value.encode() for value in secret_values()]
        return any(map(data.__contains__, self._values))


# The environment seldom changes from one append to the next.
@lru_cache(maxsize=1)
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET_NAME(name) and not _ABOUT_A_SECRET(name)]


@lru_cache(maxsize=1)
def _by_spelling(secrets: tuple[tuple[str, str], ...]) -> dict[str, str]:
    found = {spelling: name for name, value in secrets for spelling in _spellings(value.strip())}
    return {each: found[each] for each in sorted(found, key=lambda each: (-len(each), each))}


def _spellings(value: str) -> Iterator[str]:
    """As it is, and as JSON, XML and URLs escape it. A key of many lines may be quoted in part."""
    value = value.encode(errors="replace").decode()
    if not _EVERYDAY.fullmatch(value):
        yield from (value, json.dumps(value)[1:-1], quote(value, safe=""))
        escaped = html.escape(value, quote=False)
        yield from (escaped, escaped.replace('"', "&quot;"), html.escape(value))
        lines = map(str.strip, value.splitlines())
        yield from (line for line in lines if len(line) >= _LEAST_LINE_CHARS)
