"""Read one file that a user named, or say why it cannot be read."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ledger.errors import InputError
from ledger.sources.encoding import as_utf8, decode
from ledger.sources.source import Source

_MAX_TOML_BYTES = 2**20


def read_file(path: Path) -> bytes:
    with reporting_os_errors(str(path)):
        return path.read_bytes()


@contextmanager
def text_source(path: Path, encoding: str | None = None) -> Iterator[Source]:
    """One text file, in UTF-8 however it was saved."""
    with TemporaryDirectory() as scratch:
        with reporting_os_errors(str(path)):
            source = as_utf8(Source(str(path), path), Path(scratch), encoding)
        yield source


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    name = os.fspath(path)
    with reporting_os_errors(name), Path(path).open("rb") as file:
        data = file.read(_MAX_TOML_BYTES + 1)
    return parse_toml(data, name)


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    """The settings in a file's content. `name` is what messages call the file."""
    if len(data) > _MAX_TOML_BYTES:
        raise InputError(f"{name}: over 1 MiB, which is too large for a policy")
    try:
        return tomllib.loads(decode(data, name).rstrip("\x1a\0"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None


@contextmanager
def reporting_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_another = error.filename and Path(str(error.filename)) != Path(name)
        culprit = f" ({error.filename})" if is_another else ""
        raise InputError(f"{name}: cannot be read: {error.strerror or error}{culprit}") from None
    except ValueError as error:  # a malformed glob, or a NUL in a path
        raise InputError(f"{name}: cannot be read: {error}") from None
