"""Unpack gzip, zip and tar files, within limits that stop a bomb early."""

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import IO

import attrs

from ledger.sources.encoding import SNIFF_BYTES, is_binary
from ledger.sources.source import Source

MAX_DEPTH = 4
MAX_MEMBERS = 100_000
MAX_BYTES = 16 * 2**30
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

_OVER_LIMIT = (
    f"unpacks to over the limit ({MAX_RATIO} times its size once past 256 MiB, and 16 GiB in all)"
)
_TOO_LARGE = f"{_OVER_LIMIT}; if it is no bomb, unpack it first"
_DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    ValueError,
    NotImplementedError,
)
# Jars, wheels and documents are zips too, and are not looked into unless they are named.
_ARCHIVE_SUFFIXES = ("", ".zip", ".eval", ".tar", ".tgz")
# A store's blob must keep its bytes, whatever they are.
_is_blob = re.compile(r"/objects/[0-9a-f]{2}/[0-9a-f]{64}$").search


def is_archive(head: bytes) -> bool:
    return head.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")) or head[257:262] == b"ustar"


class Unpacker:
    """Unpacks one file and the archives within it, which all share its limits."""

    def __init__(self, packed_bytes: int, scratch: Path) -> None:
        self._scratch = scratch
        self._bytes_left = _allowance(packed_bytes)
        self._members_left = MAX_MEMBERS

    def unpack(self, source: Source, depth: int = 0) -> Iterator[Source]:
        """The files in `source`; itself, if it is no archive or is one that is read whole."""
        with source.path.open("rb") as file:
            head = file.read(SNIFF_BYTES)
        is_packed = is_archive(head) and (source.explicit or not _is_blob(source.name))
        try:
            members = self._members(source, head) if is_packed else None
        except _DAMAGE as error:
            raise source.error(None, f"the archive is damaged or cut short: {error}") from None
        if members is None:
            yield source
            return
        if depth == MAX_DEPTH:
            raise source.error(None, f"archives are nested over the limit of {MAX_DEPTH} deep")
        for member in members:
            yield from self.unpack(member, depth + 1)

    def _members(self, source: Source, head: bytes) -> list[Source] | None:
        if head.startswith(b"\x1f\x8b"):
            return self._gunzip(source)
        if not source.explicit and Path(source.filename).suffix.lower() not in _ARCHIVE_SUFFIXES:
            return None
        return self._unzip(source) if head.startswith(b"PK") else self._untar(source)

    def _gunzip(self, source: Source) -> list[Source] | None:
        with source.path.open("rb") as packed, gzip.open(packed) as stream:
            head = stream.read(SNIFF_BYTES)
            if not source.explicit and is_binary(head) and not is_archive(head):
                return None
            stream.seek(0)
            path = self._new_folder() / "content"
            # A gzip file does not state its size, so the ratio is watched as it grows.
            self._copy(source, stream, path, lambda size: size <= _allowance(packed.tell()))
        return [attrs.evolve(source, path=path)]

    def _unzip(self, source: Source) -> list[Source] | None:
        with zipfile.ZipFile(source.path) as archive:
            names = archive.namelist()
            if "xl/workbook.xml" in names:
                return None
            if {"mimetype", "content.xml"} <= set(names):
                if source.explicit:
                    raise source.error(
                        None, "this is a spreadsheet; save the sheet as CSV or .xlsx"
                    )
                return None
            is_playwright_trace = "test.trace" in names or "trace.trace" in names
            if _is_inspect_log(names) or (is_playwright_trace and not source.explicit):
                return None
            entries = [entry for entry in archive.infolist() if _is_content(entry.filename)]
            self._check_entries(source, entries)
            folder, members = self._new_folder(), []
            for entry in entries:
                with archive.open(entry) as stream:
                    members.append(self._extract(source, entry.filename, stream, folder))
        return _in_order(members)

    def _check_entries(self, source: Source, entries: list[zipfile.ZipInfo]) -> None:
        self._count_members(source, len(entries))
        if sum(entry.file_size for entry in entries) > self._bytes_left:
            raise source.error(None, _TOO_LARGE)
        check_methods(source, entries)

    def _untar(self, source: Source) -> list[Source]:
        folder, members = self._new_folder(), []
        with tarfile.open(source.path, "r:") as archive:
            for entry in archive:
                self._count_members(source, 1)
                stream = archive.extractfile(entry) if entry.isfile() else None
                if stream and _is_content(entry.name):
                    members.append(self._extract(source, entry.name, stream, folder))
        return _in_order(members)

    def _extract(self, archive: Source, name: str, stream: IO[bytes], folder: Path) -> Source:
        parts = _safe_parts(name)
        path = folder.joinpath(*parts)
        # An archive may hold one name twice, or two that differ only in case.
        if path.exists() or any(parent.is_file() for parent in path.parents):
            path = self._new_folder().joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._copy(archive, stream, path)
        return Source(f"{archive.name}/{'/'.join(parts)}", path, origin=path, explicit=False)

    def _copy(
        self,
        archive: Source,
        stream: IO[bytes] | BufferedIOBase,
        path: Path,
        allows: Callable[[int], bool] = lambda size: True,
    ) -> None:
        with path.open("xb") as file:
            while chunk := stream.read(2**20):
                self._bytes_left -= file.write(chunk)
                if self._bytes_left < 0 or not allows(file.tell()):
                    raise archive.error(None, _TOO_LARGE)

    def _count_members(self, archive: Source, count: int) -> None:
        self._members_left -= count
        if self._members_left < 0:
            raise archive.error(None, f"holds over the limit of {MAX_MEMBERS:,} files")

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))


class Allowance:
    """Holds a compressed file that is read in place to the limit on archives."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._bytes_left = _allowance(source.path.stat().st_size)

    def spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise self._source.error(None, f"{_OVER_LIMIT}; if it is no bomb, save it as CSV")


def check_methods(source: Source, entries: list[zipfile.ZipInfo]) -> None:
    """Refuse the members of a zip that cannot be read within limits."""
    for entry in entries:
        if entry.flag_bits & 1:
            raise source.error(entry.filename, "it needs a password; unpack the archive first")
        # zipfile cannot bound what the other methods give for one block.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            cause = f"compression method {entry.compress_type} is not read"
            raise source.error(entry.filename, f"{cause}; unpack the archive first")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `run-2` before `run-10`."""
    pieces = re.split(r"([0-9]{1,30})", name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def _in_order(members: list[Source]) -> list[Source]:
    return sorted(members, key=lambda member: list(map(natural_key, member.name.split("/"))))


def _allowance(packed_bytes: int) -> int:
    return min(MAX_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * packed_bytes))


def _safe_parts(name: str) -> list[str]:
    """A member's path without the root, drive or `..` that would lead out of its folder."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return [part.replace(":", "_") for part in parts if part.strip("/. ")]


def _is_content(name: str) -> bool:
    parts = _safe_parts(name)
    if not parts or name.endswith(("/", "\\")):
        return False
    return {"__MACOSX", ".git", "node_modules"}.isdisjoint(parts) and not is_litter(parts[-1])


def is_litter(filename: str) -> bool:
    """Whether macOS left this file beside the real ones."""
    return filename == ".DS_Store" or filename.startswith("._")


def _is_inspect_log(names: list[str]) -> bool:
    if any(name.startswith("_journal/") for name in names):
        return True
    return "header.json" in names and all(name.endswith((".json", "/")) for name in names)
