"""Write a file or folder for the user, whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.errors import InputError
from ledger.storage.files import PendingFile
from ledger.storage.layout import Layout


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of a file or an empty folder once all went well."""
    try:
        _check_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".ledger-") as folder:
            pending = Path(folder).absolute() / "pending"
            yield pending
            pending.replace(target)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}") from None


@contextmanager
def rewriting(path: Path, content: bytes) -> Iterator[None]:
    """Write a user's file beside itself, and put it in place if the block ends well."""
    target = path.resolve()
    try:
        with PendingFile(target.parent) as pending:
            pending.file.write(content)
            if target.exists():
                pending.path.chmod(target.stat().st_mode)
            pending.sync()
            yield
            pending.land(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _check_replaceable(target: Path) -> None:
    # Renaming onto a pipe or a device would remove it, not write to it.
    if str(target) == "-" or (target.exists() and not (target.is_file() or target.is_dir())):
        raise InputError(f"{target}: name a file or folder; the output cannot go to a stream")
    if target.is_dir() and any(target.iterdir()):
        raise InputError(f"{target}: the folder is not empty; choose a new one")
    resolved = target.resolve()
    for store in map(Layout, resolved.parents):
        kept = (store.settings_file, store.log, store.objects)
        if any(map(resolved.is_relative_to, kept)) and store.exists():
            raise InputError(f"{target}: this would damage the store; choose a place outside it")
