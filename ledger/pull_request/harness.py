"""That the harness is as pinned, and that the change has not quietly unpinned it."""

import posixpath
from collections.abc import Iterator

from ledger.errors import InputError, counted
from ledger.pull_request.change import Change
from ledger.pull_request.result import ReviewCheck, ReviewRemark
from ledger.series.harness import check
from ledger.series.manifest import Manifest, committed_manifest
from ledger.series.project import PathLike, Project
from ledger.series.registry import MANIFEST
from ledger.storage.layout import Layout


def check_harness(change: Change, layout: Layout | None, registry: PathLike | None) -> ReviewCheck:
    project = Project(change.repo, change.repo.root, layout, registry)
    manifest, name = project.manifest, project.manifest.name
    remarks = []
    for path, how in change.paths.items():
        is_former = posixpath.basename(path) == MANIFEST and name not in change.base_files
        if how == "D" and (path == name or is_former):
            message = "The harness's manifest was removed or moved."
            remarks.append(ReviewRemark("error", message, path))
    if not manifest.path.exists():
        return ReviewCheck("harness", "No harness is pinned", remarks)
    if name in change.paths and (before := _as_committed(change, name)):
        remarks += _repinning(before, manifest)
    is_pinned = manifest.pins or project.registry.globals or project.registry.harness_patterns
    differing = check(project)["files"] if is_pinned else []
    for each in differing:
        message = f"This harness file was {each['change']}, with no `ledger harness bump`."
        remarks.append(ReviewRemark("error", message, each["file"]))
    if differing:
        summary = f"Version {manifest.version} is out of date in {counted(len(differing), 'file')}"
    else:
        summary = f"{counted(len(manifest.pins), 'file')} as pinned by version {manifest.version}"
    return ReviewCheck("harness", summary, remarks)


def _repinning(before: Manifest, after: Manifest) -> Iterator[ReviewRemark]:
    if after.version < before.version:
        message = f"The version goes back from {before.version} to {after.version}."
        yield ReviewRemark("error", message, after.name)
    elif after.version > before.version:
        message = f"The harness goes to version {after.version}: every case starts a new series."
        yield ReviewRemark("warning", message, after.name)
    else:
        yield from _under_one_version(before, after)


def _under_one_version(before: Manifest, after: Manifest) -> Iterator[ReviewRemark]:
    for path in sorted(before.pins.keys() | after.pins.keys()):
        if path not in after.pins:
            if (after.root / path).exists():
                yield ReviewRemark("error", "It left the harness without a new version.", path)
            else:
                yield ReviewRemark("warning", "This harness file is gone, and series go on.", path)
        elif before.pins.get(path, {}).get("blob") != after.pins[path]["blob"]:
            if reason := after.pins[path].get("nonBehavioral"):
                yield ReviewRemark("warning", f"Pinned anew as non-behavioral: {reason}", path)
            else:
                message = "Its pin was edited, with no new version or reason."
                yield ReviewRemark("error", message, path)


def _as_committed(change: Change, name: str) -> Manifest | None:
    blob = change.repo.files_at(change.fork).get(name)
    try:
        return committed_manifest(change.repo, name, blob) if blob else None
    except InputError:
        # The change may be what mends it.
        return None
