"""Write a stored fixture, prompt, harness or blob out again, byte for byte."""

import tempfile
from pathlib import Path, PurePosixPath, PureWindowsPath

from ledger.errors import InputError, shown
from ledger.records.canonical import Record
from ledger.records.values import is_whole_id
from ledger.storage.blobs import Blobs


def restore(blobs: Blobs, record: Record, target: Path) -> None:
    """Files go into the folder `target`; a text or blob becomes the file `target`.

    Nothing is overwritten, and nothing appears unless every blob is sound.
    """
    files, single = record.get("files"), record.get("text") or record.get("blob")
    if not files and not single:
        raise InputError(f"a {record['kind']} record has no files to restore")
    folder = target if files else target.parent
    entries = files or {target.name: {"blob": single}}
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        with tempfile.TemporaryDirectory(prefix=".restoring-", dir=nearest) as scratch:
            _write_tree(blobs, entries, Path(scratch))
            _move_into(Path(scratch), folder)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}") from None


def _write_tree(blobs: Blobs, entries: Record, root: Path) -> None:
    for name, entry in entries.items():
        path = root / _inside(name, entries)
        path.parent.mkdir(parents=True, exist_ok=True)
        if "blob" in entry:
            _write_file(blobs, entry, path)
        elif "link" not in entry:
            path.mkdir(exist_ok=True)
    # Links come last, so that no file is written through one.
    for name, entry in entries.items():
        if "link" in entry:
            (root / name).symlink_to(entry["link"])


def _write_file(blobs: Blobs, entry: Record, path: Path) -> None:
    if not is_whole_id(entry["blob"]):
        raise InputError(f"{shown(entry['blob'])} is not the id of a blob")
    path.touch(0o777 if entry.get("executable") else 0o666, exist_ok=False)
    with path.open("wb") as file:
        file.writelines(blobs.read(entry["blob"]))


def _inside(name: str, entries: Record) -> PurePosixPath:
    """A record may come from anyone, so its paths are not trusted."""
    path, on_windows = PurePosixPath(name), PureWindowsPath(name)
    parts = {part.lower() for part in on_windows.parts}
    below_entry = any(str(parent) in entries for parent in path.parents)
    if not parts or on_windows.anchor or parts & {"..", ".git"} or "\0" in name or below_entry:
        raise InputError(f"the record names the unsafe path {shown(name)}")
    return path


def _move_into(scratch: Path, folder: Path) -> None:
    moves = [(path, folder / path.name) for path in scratch.iterdir()]
    for _, target in moves:
        if target.exists() or target.is_symlink():
            raise InputError(f"{target} exists already; nothing was restored")
    folder.mkdir(parents=True, exist_ok=True)
    for path, target in moves:
        path.rename(target)
