"""Store fixtures, prompts, harnesses and loose blobs, and write them out again byte for byte."""

import os
import stat
import tempfile
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING

from ledger.errors import InputError, shown
from ledger.ingest.additions import Additions
from ledger.ingest.loose_blobs import LooseBlobs
from ledger.query import lookup
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.records.canonical import Record, new_record
from ledger.records.values import clean_message, clean_name, is_whole_id
from ledger.storage.blobs import Blobs
from ledger.storage.output import rewriting

if TYPE_CHECKING:
    from ledger.series.harness import HarnessBump

KINDS = ("fixture", "prompt", "harness", "blob")
_LEFT_OUT = frozenset({".git", "__pycache__"})


Text = str | bytes | Mapping[str, str | bytes]
Content = Path | bytes | dict[str, bytes]
"""A file or folder, one text, or texts by name."""


def path_or_text(path: str | os.PathLike[str] | None, text: Text | None) -> Content:
    if (path is None) == (text is None):
        raise InputError("give either a path or a text")
    if path is not None:
        return Path(path)
    if not isinstance(text, Mapping):
        return _encoded(text, "text")
    for name in text:
        if not isinstance(name, str) or clean_name(name) != name or not _is_safe(name, text):
            raise InputError(f"text: {shown(name)} is no name that a file could have")
    if not text:
        raise InputError("text: expected at least one named text")
    return {name: _encoded(each, f"text: {name}") for name, each in text.items()}


def _encoded(text: object, place: str) -> bytes:
    if isinstance(text, bytes):
        return text
    if not isinstance(text, str):
        raise InputError(f"{place}: expected text or bytes, got {shown(text)}")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{place}: {shown(text)} is not valid Unicode") from None


def add(
    reader: Reader,
    kind: str,
    content: Content,
    *,
    name: str | None = None,
    version: int | None = None,
    reason: str | None = None,
    non_behavioral: bool = False,
    parents: Sequence[str] = (),
    loose: LooseBlobs | None = None,
) -> str:
    """The id of the record, or of the blob. The same content and name give the same id.

    A `non_behavioral` harness keeps its version, and trials that cite it keep their series.
    `parents` are the whole ids of the prompts that a prompt was made from.
    One who adds many blobs passes the same `loose` each time.
    """
    if kind not in KINDS:
        raise InputError(f"expected one of {', '.join(KINDS)}, got {shown(kind)}")
    if kind != "harness" and (version is not None or reason is not None or non_behavioral):
        raise InputError("only a harness has a version and a reason")
    if kind != "prompt" and parents:
        raise InputError("only a prompt has parents")
    additions = Additions()
    try:
        if kind == "blob":
            return _add_blob(reader, content, loose or LooseBlobs(reader))
        record = named_input(kind, content, name, additions)
        if kind == "harness":
            record = _versioned(reader, record, version, reason, non_behavioral)
        if parents:
            record["parents"] = sorted(set(parents))
        new_id = additions.record(record)
    except OSError as error:
        raise _unreadable(error) from None
    return _stored(reader, additions, new_id, kind)


def _add_blob(reader: Reader, content: Content, loose: LooseBlobs) -> str:
    if isinstance(content, dict):
        raise InputError("a blob is one text, not several")
    additions = Additions()
    blob_id = additions.blob(_rereadable(content))
    _refuse_redacted(reader, additions)
    with loose.landing(additions, {blob_id}) as records:
        reader.store.append(records)
    return blob_id


def bump_harness(reader: Reader, pinning: "HarnessBump") -> dict[str, object]:
    """Store the files that a manifest is about to pin as a harness, and only then rewrite it."""
    with rewriting(pinning.after.path, pinning.after.text()):
        additions, root, pins = Additions(), pinning.after.root, pinning.after.files
        try:
            files = {path: _entry(root / path, additions) for path in pins}
        except OSError as error:
            raise _unreadable(error) from None
        name, version = clean_name(pinning.after.name), pinning.after.version
        record = new_record(
            "harness", name=name, version=version, reason=pinning.reason, files=files, pins=pins
        )
        if pinning.non_behavioral:
            named = _harnesses(reader, name)
            earlier = [each for each in named if each.record["version"] == version]
            # Two branches may each have made this version; ours is the one that was pinned.
            earlier.sort(key=lambda each: each.record.get("pins") == pinning.before.files)
            record |= _continuing(earlier[-1]) if earlier else {}
        harness_id = _stored(reader, additions, additions.record(record), "harness")
    return {"id": harness_id, **pinning.summary()}


def _unreadable(error: OSError) -> InputError:
    return InputError(f"{error.filename}: cannot be read: {error.strerror}")


def _refuse_redacted(reader: Reader, additions: Additions) -> None:
    if barred := additions.redacted(reader):
        raise InputError(f"the blob {min(barred)} was redacted, and cannot be stored again")


def _stored(reader: Reader, additions: Additions, new_id: str, kind: str) -> str:
    _refuse_redacted(reader, additions)
    if not reader.is_empty() and (
        retractions := retractions_of(reader.session(quiet=True), [new_id])
    ):
        raise InputError(
            f"this {kind} was retracted; retract {retractions[0].id[:12]} to undo that"
        )
    reader.store.append(additions.land_blobs(reader))
    return new_id


def _rereadable(content: Path | bytes) -> Path | bytes:
    """A pipe can be read only once, and a blob is read twice."""
    if isinstance(content, Path) and stat.S_ISFIFO(content.stat().st_mode):
        return content.read_bytes()
    return content


def named_input(kind: str, content: Content, name: str | None, additions: Additions) -> Record:
    """The record of a text, file or folder. Its blobs go into `additions`; nothing is stored."""
    if isinstance(content, dict):
        texts = {each: {"blob": additions.blob(text)} for each, text in content.items()}
        return new_record(kind, name=clean_name(name or kind), files=texts)
    content = _rereadable(content)
    if isinstance(content, bytes):
        return new_record(kind, name=clean_name(name or kind), text=additions.blob(content))
    base_name = Path(os.path.abspath(content)).name  # noqa: PTH100 (a link keeps its own name)
    if content.is_dir():
        files = {
            path.relative_to(content).as_posix(): _entry(path, additions) for path in _walk(content)
        }
        if not files:
            raise InputError(f"{content}: the folder is empty")
    else:
        files = {base_name: _entry(content.resolve(), additions)}
    return new_record(kind, name=clean_name(name or base_name), files=files)


def _walk(folder: Path) -> Iterator[Path]:
    """Files, links and empty folders, leaving out git's own files, byte code and stores."""
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT or (path / "ledger.toml").is_file():
            continue
        inner = list(_walk(path)) if path.is_dir() and not path.is_symlink() else []
        yield from inner or [path]


def _entry(path: Path, additions: Additions) -> Record:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return {"link": os.readlink(path)}  # noqa: PTH115 (a Path would tidy the text)
    if stat.S_ISDIR(mode):
        return {"folder": True}
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: neither a file, a folder nor a link")
    return {"blob": additions.blob(path)} | ({"executable": True} if mode & stat.S_IXUSR else {})


def _versioned(
    reader: Reader, record: Record, version: int | None, reason: str | None, non_behavioral: bool
) -> Record:
    """The harness's stored record if its content is unchanged, else its next version."""
    if version is not None and (type(version) is not int or version < 0):
        raise InputError(f"version: expected a whole number, got {shown(version)}")
    by_version = {each.record["version"]: each for each in _harnesses(reader, record["name"])}
    newest = max(by_version, default=0)
    current = by_version.get(newest if version is None else version)
    if current and all(current.record.get(key) == record.get(key) for key in ("files", "text")):
        return current.record
    reason = clean_message(reason or "")
    why = {"reason": reason} if reason else {}
    if non_behavioral:
        if not current or not why:
            raise InputError("a non-behavioral change needs a reason, and a version to continue")
        return record | {"version": current.record["version"]} | why | _continuing(current)
    if current and version is not None:
        raise InputError(f"version {version} of the harness {record['name']!r} has other content")
    return record | {"version": newest + 1 if version is None else version} | why


def _harnesses(reader: Reader, name: str | None) -> list[lookup.Stored]:
    return [] if reader.is_empty() else lookup.harnesses_named(reader.session(quiet=True), name)


def _continuing(earlier: lookup.Stored) -> Record:
    """Names the version's first record, from which identities are made."""
    return {"continues": earlier.record.get("continues", earlier.id)}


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
    if not _is_safe(name, entries):
        raise InputError(f"the record names the unsafe path {shown(name)}")
    return PurePosixPath(name)


def _is_safe(name: str, entries: Container[str]) -> bool:
    path, on_windows = PurePosixPath(name), PureWindowsPath(name)
    parts = {part.lower() for part in on_windows.parts}
    below_entry = any(str(parent) in entries for parent in path.parents)
    escapes = on_windows.anchor or parts & {"..", ".git"} or "\0" in name
    return bool(parts) and not (escapes or below_entry)


def _move_into(scratch: Path, folder: Path) -> None:
    moves = [(path, folder / path.name) for path in scratch.iterdir()]
    for _, target in moves:
        if target.exists() or target.is_symlink():
            raise InputError(f"{target} exists already; nothing was restored")
    folder.mkdir(parents=True, exist_ok=True)
    for path, target in moves:
        path.rename(target)
