"""Read one file that a user named, or say why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.errors import InputError
from ledger.sources.encoding import as_utf8
from ledger.sources.source import Source


def read_file(path: Path) -> bytes:
    with _reading(path):
        return path.read_bytes()


@contextmanager
def text_source(path: Path, encoding: str | None = None) -> Iterator[Source]:
    """One text file, in UTF-8 however it was saved."""
    with TemporaryDirectory() as scratch:
        with _reading(path):
            source = as_utf8(Source(str(path), path), Path(scratch), encoding)
        yield source


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
