"""Read a TOML file of settings."""

import os
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import attrs

from ledger.errors import warn
from ledger.sources.encoding import as_utf8
from ledger.sources.source import Source

_MAX_POLICY_BYTES = 2**20


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    source = Source(os.fspath(path), Path(path))
    try:
        if source.path.stat().st_size > _MAX_POLICY_BYTES:
            raise source.error(None, "over 1 MiB, which is too large for a policy")
        with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
            # A copy first, since a pipe can be read only once.
            copy = Path(scratch, "given")
            copy.write_bytes(source.path.read_bytes())
            decoded = as_utf8(attrs.evolve(source, path=copy), Path(scratch))
            text = decoded.path.read_text("utf-8")
        if decoded.defect:
            raise source.error(None, decoded.defect)
        if decoded.caveat:
            warn(f"{source.name}: {decoded.caveat}")
        return tomllib.loads(text.rstrip("\x1a\0"))
    except OSError as error:
        raise source.error(None, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise source.error(None, f"not valid TOML: {error}") from None
