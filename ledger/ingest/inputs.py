"""Store fixtures, prompts, harnesses and loose blobs."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import InputError, shown
from ledger.ingest.additions import Additions
from ledger.query import lookup
from ledger.query.lookup import harnesses_named
from ledger.query.reader import Reader
from ledger.query.retractions import retractions_of
from ledger.records.canonical import Record, new_record
from ledger.records.values import clean_message, clean_name
from ledger.storage.output import rewriting

if TYPE_CHECKING:
    from ledger.series.harness import HarnessBump

KINDS = ("fixture", "prompt", "harness", "blob")
_LEFT_OUT = frozenset({".git", "__pycache__"})


def path_or_text(path: str | os.PathLike[str] | None, text: str | bytes | None) -> Path | bytes:
    if path is not None and text is None:
        return Path(path)
    if text is not None and path is None:
        return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    raise InputError("give either a path or a text")


def add(
    reader: Reader,
    kind: str,
    content: Path | bytes,
    *,
    name: str | None = None,
    version: int | None = None,
    reason: str | None = None,
    non_behavioral: bool = False,
) -> str:
    """The id of the record, or of the blob. The same content and name give the same id.

    A `non_behavioral` harness keeps its version, and trials that cite it keep their series.
    """
    if kind not in KINDS:
        raise InputError(f"expected one of {', '.join(KINDS)}, got {shown(kind)}")
    if kind != "harness" and (version is not None or reason is not None or non_behavioral):
        raise InputError("only a harness has a version and a reason")
    additions = Additions()
    try:
        if kind == "blob":
            new_id = additions.blob(_rereadable(content))
        else:
            record = named_input(kind, _rereadable(content), name, additions)
            if kind == "harness":
                record = _versioned(reader, record, version, reason, non_behavioral)
            new_id = additions.record(record)
    except OSError as error:
        raise _unreadable(error) from None
    return _stored(reader, additions, new_id, kind)


def bump_harness(reader: Reader, pinning: "HarnessBump") -> dict[str, object]:
    """The manifest is rewritten only once its harness is stored."""
    with rewriting(pinning.after.path, pinning.after.text()):
        harness_id = _add_pinned_harness(reader, pinning)
    return {"id": harness_id, **pinning.summary()}


def _add_pinned_harness(reader: Reader, pinning: "HarnessBump") -> str:
    """Store the files that a manifest is about to pin, as a harness that trials can cite."""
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
        earlier = [each for each in _harnesses(reader, name) if each.record["version"] == version]
        # Two branches may each have made this version; ours is the one that the manifest pinned.
        earlier.sort(key=lambda each: each.record.get("pins") == pinning.before.files)
        record |= _continuing(earlier[-1]) if earlier else {}
    return _stored(reader, additions, additions.record(record), "harness")


def _unreadable(error: OSError) -> InputError:
    return InputError(f"{error.filename}: cannot be read: {error.strerror}")


def _stored(reader: Reader, additions: Additions, new_id: str, kind: str) -> str:
    if barred := additions.redacted(reader):
        raise InputError(f"the blob {min(barred)} was redacted, and cannot be stored again")
    if not reader.is_empty() and (retractions := retractions_of(reader.session(), [new_id])):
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


def named_input(kind: str, content: Path | bytes, name: str | None, additions: Additions) -> Record:
    """The record of a text, file or folder. Its blobs go into `additions`; nothing is stored."""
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
    return [] if reader.is_empty() else harnesses_named(reader.session(), name)


def _continuing(earlier: lookup.Stored) -> Record:
    """Names the version's first record, from which identities are made."""
    return {"continues": earlier.record.get("continues", earlier.id)}
