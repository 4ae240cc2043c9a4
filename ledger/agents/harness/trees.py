"""Read what an agent left in a folder, following no link and opening only plain files."""

import difflib
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ledger.storage.files import file_hash

_MOST_FILE_BYTES = 16 * 2**20
_MOST_PATCH_BYTES = 64 * 2**20
_MOST_HASHED_BYTES = 2**30
_MOST_DIFFED_BYTES = 2**18


class Change(NamedTuple):
    content: bytes | None
    """`None` for a file that was removed."""
    executable: bool = False


class Entry(NamedTuple):
    file_type: int
    executable: bool
    fingerprint: str


Listing = dict[str, Entry]
Patch = dict[str, Change | None]
"""`None` stands for what no patch can carry: a link, a pipe, or a file that is too large."""


def listing(root: Path, is_ignored: Callable[[str], bool] = lambda _: False) -> Listing:
    """Everything but folders. `root` is a resolved path; if it has become a link, it is empty."""
    found: Listing = {}
    pending = [root] if _is_direct(root) else []
    while pending:
        for path in _children(pending.pop()):
            name = path.relative_to(root).as_posix()
            if is_ignored(name):
                continue
            try:
                status = path.lstat()
                if stat.S_ISDIR(status.st_mode):
                    pending.append(path)
                else:
                    found[name] = _entry(path, status)
            except OSError:
                found[name] = Entry(0, False, "unreadable")
    return found


def patch_between(before: Listing, after: Listing, root: Path) -> Patch:
    """`after` is the listing of `root`."""
    patch: Patch = {name: Change(None) for name in sorted(before.keys() - after.keys())}
    room = _MOST_PATCH_BYTES
    for name, entry in sorted(after.items()):
        if entry != before.get(name):
            content = plain_bytes(root / name, min(room, _MOST_FILE_BYTES))
            patch[name] = None if content is None else Change(content, entry.executable)
            room -= len(content or b"")
    return patch


def apply(patch: Mapping[str, Change], root: Path) -> None:
    """Apply a patch to a trusted tree, whose own links are replaced and never written through."""
    for name in sorted(patch, key=lambda name: patch[name].content is not None):
        path, change = root / name, patch[name]
        if not _is_direct(path.parent) or any(each.is_file() for each in path.parents):
            continue
        if path.is_dir() and not path.is_symlink():
            continue
        path.unlink(missing_ok=True)
        if change.content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(change.content)
            path.chmod(0o755 if change.executable else 0o644)


def unified_diff(patch: Mapping[str, Change], original: Path) -> bytes:
    lines: list[bytes] = []
    for name, change in sorted(patch.items()):
        old, new = plain_bytes(original / name) or b"", change.content or b""
        labels = os.fsencode(f"a/{name}"), os.fsencode(f"b/{name}")
        if max(len(old), len(new)) > _MOST_DIFFED_BYTES or b"\0" in old + new:
            lines.append(b"Binary files %b and %b differ\n" % labels)
        else:
            sides = (old.splitlines(keepends=True), new.splitlines(keepends=True))
            lines += difflib.diff_bytes(difflib.unified_diff, *sides, *labels)
    ending = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + ending for line in lines)


def plain_bytes(path: Path, most: int = _MOST_FILE_BYTES) -> bytes | None:
    """`None` unless it is a plain file of a usual size, reached through no link."""
    with suppress(OSError):
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= most and _is_direct(path):
            return path.read_bytes()
    return None


def _is_direct(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def _children(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from folder.iterdir()


def _entry(path: Path, status: os.stat_result) -> Entry:
    kind = stat.S_IFMT(status.st_mode)
    if kind != stat.S_IFREG:
        return Entry(kind, False, str(path.readlink()) if kind == stat.S_IFLNK else "")
    mark = file_hash(path) if status.st_size <= _MOST_HASHED_BYTES else str(status.st_size)
    return Entry(kind, bool(status.st_mode & stat.S_IXUSR), mark)
