"""`harness-version.json`: the harness's version, and the blob that each of its files had."""

import json
from pathlib import Path
from typing import Annotated, Any

import attrs

from ledger.config import Document, Reads, read_settings
from ledger.errors import InputError
from ledger.git import Files, Repo
from ledger.series.settings import (
    SERIES,
    Extensible,
    Text,
    Texts,
    Version,
    as_text,
    parse_document,
    read_document,
)


@attrs.frozen(kw_only=True)
class Manifest:
    path: Path
    version: int
    patterns: tuple[str, ...] = ()
    pins: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """Each path's `blob`, the version `since` which it has had it, and perhaps `nonBehavioral`."""
    others: dict[str, Any] = attrs.field(factory=dict)
    """What else the file held."""

    @property
    def files(self) -> Files:
        return {path: pin["blob"] for path, pin in self.pins.items()}

    def text(self) -> bytes:
        """git merges edits only if a line stands between them, so each pin has several."""
        pins = dict(sorted(self.pins.items()))
        whole = {"version": self.version, "patterns": self.patterns, "files": pins} | self.others
        text = json.dumps(whole, indent=2, ensure_ascii=False)
        return text.encode(errors="backslashreplace") + b"\n"


def _as_blob(value: object) -> str:
    if not (blob := as_text(value)):
        raise InputError("is missing")
    return blob


@attrs.frozen
class _Pin(Extensible):
    blob: Annotated[str, Reads(_as_blob)]


@attrs.frozen
class _ManifestFile(Extensible):
    version: Version
    patterns: Texts = ()
    files: dict[Text, _Pin] = attrs.field(factory=dict)


def read_manifest(path: Path) -> Manifest:
    return _manifest(path, read_document(path))


def committed_manifest(repo: Repo, path: str, blob: str) -> Manifest:
    name = f"{path} (blob {blob[:12]})"
    return _manifest(repo.root / path, parse_document(repo.read_blob(blob), name, is_json=True))


def _manifest(path: Path, document: Document) -> Manifest:
    checked = read_settings(_ManifestFile, document, dialect=SERIES)
    known = attrs.fields_dict(_ManifestFile)
    return Manifest(
        path=path,
        version=checked.version,
        patterns=checked.patterns,
        pins=document.values.get("files") or {},
        others={name: value for name, value in document.values.items() if name not in known},
    )
