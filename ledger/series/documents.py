"""Read a user's text file, and rewrite one in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.errors import InputError
from ledger.sources.encoding import as_utf8
from ledger.sources.source import Source
from ledger.storage.files import PendingFile


@contextmanager
def text_source(path: Path, encoding: str | None = None) -> Iterator[Source]:
    """One text file, in UTF-8 however it was saved."""
    with TemporaryDirectory() as scratch:
        try:
            source = as_utf8(Source(str(path), path), Path(scratch), encoding)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        yield source


@contextmanager
def replacing(path: Path, content: bytes) -> Iterator[None]:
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
