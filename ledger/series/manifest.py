"""`harness-version.json`: the harness's version, and the blob that each of its files had."""

import json
from pathlib import Path
from typing import Any

import attrs

from ledger.git import Files
from ledger.series.documents import read_document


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


def read_manifest(path: Path) -> Manifest:
    document = read_document(path)
    if document.values.get("version") is None:
        document.reject("version", "is missing")
    files = document.table("files")
    for name in files.values:
        pin = files.table(name)
        if not pin.text("blob"):
            pin.reject("blob", "is missing")
    known = ("version", "patterns", "files")
    manifest = Manifest(
        path=path,
        version=document.whole("version", 0),
        patterns=document.texts("patterns"),
        pins=files.values,
        others={name: value for name, value in document.values.items() if name not in known},
    )
    document.check()
    return manifest
