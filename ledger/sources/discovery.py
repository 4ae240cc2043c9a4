"""From the paths that a user gives to the files that can be read."""

import glob
import os
import shutil
import sys
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from ledger.errors import InputError, warn
from ledger.sources.archives import Unpacker, is_litter, natural_key
from ledger.sources.encoding import as_utf8, check_encoding
from ledger.sources.files import reporting_os_errors
from ledger.sources.source import Source

_FOREIGN_FOLDERS = frozenset({".git", ".hg", "node_modules", "__pycache__", "__MACOSX"})
_FOREIGN_MARKERS = ("ledger.toml", "pyvenv.cfg", "conda-meta")


def open_sources(
    paths: Iterable[str | os.PathLike[str]],
    scratch: Path,
    encoding: str | None = None,
    only: Container[Path] | None = None,
) -> Iterator[Source]:
    """Each file under `paths`, once, unpacked and in UTF-8. Copies go into the folder `scratch`."""
    check_encoding(encoding)
    finder = _Finder(scratch)
    for given in [os.fspath(path) for path in paths]:
        with reporting_os_errors(given):
            for found in finder.find(given):
                if only is not None and found.path not in only:
                    continue
                with reporting_os_errors(found.name):
                    for source in Unpacker(found.path.stat().st_size, scratch).unpack(found):
                        yield as_utf8(source, scratch, encoding)


def find_files(given: str, scratch: Path) -> list[Path]:
    """The files that `open_sources` would open."""
    with reporting_os_errors(given):
        return [found.path for found in _Finder(scratch).find(given)]


class _Finder:
    """Expands globs and folders, and remembers where it has been."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._visited = {os.path.realpath(scratch)}

    def find(self, given: str) -> Iterator[Source]:
        path = Path(given)
        if given == "-":
            if self._is_new(path):
                yield self._spooled("standard input", sys.stdin.buffer)
        elif not given or not os.path.lexists(given):
            for match in _matches(given):
                yield from self._found(match)
        elif path.is_dir():
            yield from self._walk(path)
        elif not self._is_new(path):
            return
        elif path.is_file():
            yield Source(_printable(path), path, origin=path)
        else:
            with path.open("rb") as pipe:
                yield self._spooled(given, pipe)

    def _walk(self, folder: Path) -> Iterator[Source]:
        if self._is_new(folder):
            for path in sorted(folder.iterdir(), key=lambda path: natural_key(path.name)):
                yield from self._found(path)

    def _found(self, path: Path) -> Iterator[Source]:
        if path.is_dir():
            if not _is_foreign(path):
                yield from self._walk(path)
        elif not path.is_file():
            warn(f"{_printable(path)}: passed over: it is a broken link or no regular file")
        elif not is_litter(path.name) and self._is_new(path):
            yield Source(_printable(path), path, origin=path, explicit=False)

    def _is_new(self, path: Path) -> bool:
        real = os.path.realpath(path)
        if real in self._visited:
            return False
        self._visited.add(real)
        return True

    def _spooled(self, name: str, stream: IO[bytes]) -> Source:
        with NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
            shutil.copyfileobj(stream, copy, 2**20)
        return Source(name, Path(copy.name))


def _matches(pattern: str) -> list[Path]:
    """What a glob that no shell expanded matches. Its wildcards lead into no foreign folder."""
    if not glob.has_magic(pattern):
        raise InputError(f"{pattern or repr(pattern)}: no such file or folder")
    parts = Path(pattern).expanduser().parts
    fixed = next(index for index, part in enumerate(parts) if glob.has_magic(part))
    root = Path(*parts[:fixed])
    matches = [
        path
        for path in root.glob(str(Path(*parts[fixed:])))
        if not any(_is_foreign(root / parent) for parent in path.relative_to(root).parents[:-1])
    ]
    if not matches:
        raise InputError(f"{pattern}: no file matches")
    return sorted(matches, key=lambda path: list(map(natural_key, path.parts)))


def _is_foreign(folder: Path) -> bool:
    """Whether this is a store, an environment or some tool's own folder."""
    return folder.name in _FOREIGN_FOLDERS or any(
        (folder / marker).exists() for marker in _FOREIGN_MARKERS
    )


def _printable(path: Path) -> str:
    return os.fsencode(path).decode("utf-8", "replace")
