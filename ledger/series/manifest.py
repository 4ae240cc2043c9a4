"""`harness-version.json`: the harness's version, and the blob that each of its files had."""

import json
from pathlib import Path
from typing import Annotated, Any

import attrs

from ledger.config import Document, Reads, read_settings
from ledger.errors import InputError
from ledger.git import Files, Repo
from ledger.series.registry import Registry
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
    root: Path
    name: str
    """Its path from the root."""
    version: int
    patterns: tuple[str, ...] = ()
    pins: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """Each path's `blob`, the version `since` which it has had it, and perhaps `nonBehavioral`."""
    others: dict[str, Any] = attrs.field(factory=dict)
    """What else the file held."""

    @property
    def path(self) -> Path:
        return self.root / self.name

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


def find_manifest(root: Path, registry: Registry) -> Manifest:
    for name in registry.manifests:
        if (root / name).exists():
            return _manifest(root, name, read_document(root / name))
    return Manifest(root=root, name=registry.manifests[0], version=registry.harness_version)


def committed_manifest(repo: Repo, name: str, blob: str) -> Manifest:
    document = parse_document(repo.read_blob(blob), f"{name} (blob {blob[:12]})", is_json=True)
    return _manifest(repo.root, name, document)


def _manifest(root: Path, name: str, document: Document) -> Manifest:
    checked = read_settings(_ManifestFile, document, dialect=SERIES)
    known = attrs.fields_dict(_ManifestFile)
    return Manifest(
        root=root,
        name=name,
        version=checked.version,
        patterns=checked.patterns,
        pins=document.values.get("files") or {},
        others={key: value for key, value in document.values.items() if key not in known},
    )
