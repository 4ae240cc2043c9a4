"""Write a file or folder for the user, whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.errors import InputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of a file or an empty folder once all went well."""
    if target.is_dir() and any(target.iterdir()):
        raise InputError(f"{target}: the folder is not empty; choose a new one")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".ledger-") as folder:
            yield (pending := Path(folder).absolute() / "pending")
            pending.replace(target)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}") from None
