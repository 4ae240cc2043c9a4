"""Hold the shared harness to its manifest, so that it changes only by a decision."""

from collections.abc import Iterable
from typing import Any

import attrs

from ledger.errors import InputError
from ledger.git import Files
from ledger.records.values import clean_message
from ledger.series.identities import file_changes
from ledger.series.manifest import Manifest
from ledger.series.project import WORK_TREE, Project
from ledger.series.tree import warn_of

_SHORTEST_REASON = 10


@attrs.frozen(kw_only=True)
class HarnessBump:
    """A new manifest that is still to be recorded and written."""

    before: Manifest
    after: Manifest
    reason: str
    non_behavioral: bool

    def summary(self) -> dict[str, Any]:
        return _summary(self.after, self.before.files, self.after.files)


def check(project: Project) -> dict[str, Any]:
    manifest = project.manifest
    found = _summary(manifest, manifest.files, _harness_files(project))
    return {"ok": not found["files"], **found}


def pin(
    project: Project, reason: str, *, non_behavioral: bool, patterns: Iterable[str]
) -> HarnessBump:
    """Pin the harness's files as they are in the work tree, with any that `patterns` adds."""
    why = clean_message(reason) or ""
    if len(why) < _SHORTEST_REASON:
        raise InputError(f"reason: say what changed, in {_SHORTEST_REASON} characters or more")
    before, added = project.manifest, tuple(patterns)
    project.registry = project.registry.with_harness_patterns(added)
    files = _harness_files(project)
    if not files:
        raise InputError("no file fits the harness's patterns, so there is nothing to pin")
    version = before.version if non_behavioral else before.version + 1
    pins = {}
    for path, blob in files.items():
        if not non_behavioral:
            pins[path] = {"blob": blob, "since": version}
        elif before.pins.get(path, {}).get("blob") == blob:
            pins[path] = before.pins[path]
        else:
            pins[path] = {"blob": blob, "since": version, "nonBehavioral": why}
    every = tuple(dict.fromkeys(before.patterns + added))
    after = attrs.evolve(before, version=version, patterns=every, pins=pins)
    return HarnessBump(before=before, after=after, reason=why, non_behavioral=non_behavioral)


def _harness_files(project: Project) -> Files:
    patterns = {*project.registry.globals, *project.registry.harness_patterns}
    if project.repo.bare:
        raise InputError(f"{project.repo.root}: a bare repository has no work tree to check")
    if not patterns and not project.manifest.pins:
        raise InputError(
            "no harness is pinned; name its files with `ledger harness bump --pattern GLOB`,"
            " or as the `globals` of a --registry"
        )
    tree = project.tree(WORK_TREE)
    warn_of("pattern", "matching no file", patterns.intersection(tree.unmatched_patterns()))
    # The manifest cannot hold its own hash.
    manifests = project.registry.manifests
    return {path: blob for path, blob in tree.harness.items() if path not in manifests}


def _summary(manifest: Manifest, before: Files, after: Files) -> dict[str, Any]:
    return {
        "version": manifest.version,
        "manifest": manifest.name,
        "pinned": len(manifest.pins),
        "files": file_changes(before, after),
    }
