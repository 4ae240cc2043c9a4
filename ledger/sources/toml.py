"""Read a TOML file of settings."""

import os
import tomllib
from pathlib import Path
from typing import Any

from ledger.errors import InputError
from ledger.sources.encoding import decode

_MAX_BYTES = 2**20


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None
    except ValueError as error:  # a NUL in the path
        raise InputError(f"{name}: cannot be read: {error}") from None
    return parse_toml(data, name)


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    """The settings in a file's content. `name` is what messages call the file."""
    if len(data) > _MAX_BYTES:
        raise InputError(f"{name}: over 1 MiB, which is too large for a policy")
    try:
        return tomllib.loads(decode(data, name).rstrip("\x1a\0"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None
