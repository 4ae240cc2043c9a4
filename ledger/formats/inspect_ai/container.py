"""The zip container of Inspect's `.eval` logs, read without trusting it."""

import struct
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import attrs

from ledger.sources.source import Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# Inspect splits a larger member into several Zstandard frames, of which `zipfile` reads one.
MAX_MEMBER_BYTES = 200 * 2**20
MAX_EXPANSION = 500
_HARMLESS_BYTES = 64 * 2**20
# `zipfile` unpacks all that it takes from the file, so small steps bound the memory.
_STEP_BYTES = 4096
_FIRST_ENTRY = struct.Struct("<4s22xH2x")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, ValueError)


def member_names(source: Source) -> list[str]:
    """Each name once. A cut zip has lost its index, so it gives only its first name."""
    with source.path.open("rb") as file:
        opening = file.read(_FIRST_ENTRY.size).ljust(_FIRST_ENTRY.size)
        signature, name_bytes = _FIRST_ENTRY.unpack(opening)
        if signature != b"PK\x03\x04":
            return []
        first_name = file.read(name_bytes).decode(errors="replace")
        try:
            with zipfile.ZipFile(file) as archive:
                return list(dict.fromkeys(archive.namelist()))
        except _DAMAGE:
            return [first_name]


def json_members(source: Source, names: list[str]) -> Iterator[Any]:
    """The named members, parsed. Where a name was written again, the last one holds."""
    place = None
    try:
        with zipfile.ZipFile(source.path) as archive:
            _check_index(archive)
            members = [archive.getinfo(name) for name in names]
            _refuse_bomb(source, members)
            for member in members:
                place = member.filename
                with archive.open(member) as file:
                    data = b"".join(iter(lambda: file.read(_STEP_BYTES), b""))
                yield attrs.evolve(source, name=f"{source.name}/{place}").parse_json(data)
    except _DAMAGE as error:
        raise source.error(place, f"the zip is cut short or damaged: {error}") from None


def _check_index(archive: zipfile.ZipFile) -> None:
    """No checksum covers the index, where a damaged name or length would hide samples."""
    for member in archive.infolist():
        if b"PK\x01\x02" in member.comment:
            raise zipfile.BadZipFile("an entry of its index runs into the next")
        archive.open(member).close()  # compares the name with the member's own


def _refuse_bomb(source: Source, members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        if member.file_size > MAX_MEMBER_BYTES:
            cause = f"it unpacks to {member.file_size:,} bytes, over the limit of 200 MiB"
            raise source.error(member.filename, cause)
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(_HARMLESS_BYTES, MAX_EXPANSION * source.path.stat().st_size):
        cause = f"it unpacks to over {MAX_EXPANSION} times its size, as a zip bomb does"
        raise source.error(None, cause)
