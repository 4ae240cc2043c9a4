"""The store's part in a change: that it was only added to, and what was added."""

import posixpath
from collections.abc import Collection
from functools import cached_property

from ledger.errors import counted, shown
from ledger.pull_request.change import Change
from ledger.pull_request.result import Level, ReviewCheck, ReviewRemark
from ledger.query import lookup
from ledger.query.engine import literal_rows
from ledger.query.log import ids_of_kind
from ledger.query.reader import Reader
from ledger.query.session import Session
from ledger.verify.committed import batches_at
from ledger.verify.problems import Verification
from ledger.verify.signatures import SIGNERS_FILE
from ledger.verify.store import verify

_SETTINGS = "ledger.toml"
_RETRACTED = {"records": "record", "blobs": "blob", "absent": "absent parent"}


class StoreChange:
    """The records of a store that the base did or did not have."""

    def __init__(self, reader: Reader, change: Change) -> None:
        self.session: Session = reader.session()
        self._store, self._change = reader.store, change

    def new(self, kind: str) -> list[lookup.Stored]:
        old = ids_of_kind(self.session, kind, self._base_batches)
        return lookup.of_kind(self.session, kind, where=f"id NOT IN {literal_rows(old)}")

    def old(self, kind: str) -> list[lookup.Stored]:
        """The base's records, even if they have since been retracted."""
        old = ids_of_kind(self.session, kind, self._base_batches)
        every = lookup.of_kind(self.session, kind, retracted=True)
        return [each for each in every if each.id in old]

    @cached_property
    def _base_batches(self) -> set[str]:
        is_tracked = self._change.folder_of(self._store) is not None
        return batches_at(self._store, self._change.base) if is_tracked else set()


def check_store(
    reader: Reader | None, change: Change, cited: Collection[str]
) -> tuple[ReviewCheck, Verification | None]:
    """Of the base's decisions, only the `cited` are replayed. The reader trusts no cache."""
    folder = change.folder_of(reader.store) if reader else None
    remarks = [] if f"{folder}{_SETTINGS}" in change.base_files else _vanished_stores(change)
    remarks += _other_stores(change, folder)
    if reader is None:
        return ReviewCheck("store", "No store was found", remarks), None
    if folder is None:
        found = verify(reader.store, reader=reader)
        message = "The store is not in this repository, so nothing shows what it held at the base."
        remarks.append(ReviewRemark("warning", message))
    else:
        signers = change.at_base(folder + SIGNERS_FILE)
        found = verify(reader.store, since=change.ref, signers=signers, cited=cited, reader=reader)
        remarks += _changed_settings(change, folder)
    mark = f"{folder}{reader.store.layout.shallow_mark.relative_to(reader.store.layout.root)}"
    level: Level = "warning" if cited else "notice"
    # A committed mark would excuse any decision that names a batch which never was.
    if mark in change.paths or mark in change.base_files:
        level = "error"
    for each in found.unproven:
        message = (
            f"The store is shallow, so it cannot prove {each}. `ledger pull` fetches the rest."
        )
        remarks.append(ReviewRemark(level, message))
    for problem in found.problems:
        about = f" (record {problem.record[:12]})" if problem.record else ""
        file = folder + problem.file if folder and problem.file else None
        remarks.append(ReviewRemark("error", f"{problem.message}{about}", file, problem.line))
    return ReviewCheck("store", _summary(found), remarks), found


def check_retractions(added: StoreChange) -> ReviewCheck:
    """What stops evidence from counting is allowed, but a reviewer must see it."""
    retractions, entries = added.new("retraction"), added.new("quarantine")
    remarks = [ReviewRemark("warning", _retraction(each)) for each in retractions]
    for _, record in entries:
        case, reason = shown(record.get("case_id"), 200), record.get("reason")
        message = f"The quarantine of {case} is changed by hand: {reason}"
        remarks.append(ReviewRemark("warning", message))
    summary = counted(len(retractions), "new retraction") if retractions else "No new retraction"
    if entries:
        summary += f", and {counted(len(entries), 'change')} to the quarantine list"
    return ReviewCheck("retractions", summary, remarks)


def _retraction(stored: lookup.Stored) -> str:
    named = [
        counted(len(stored.record[field]), noun)
        for field, noun in _RETRACTED.items()
        if stored.record.get(field)
    ]
    return f"Retraction {stored.id[:12]} names {' and '.join(named)}: {stored.record.get('reason')}"


def _vanished_stores(change: Change) -> list[ReviewRemark]:
    """Moving a store would otherwise make all of it new, and hide what was taken out."""
    return [
        ReviewRemark("error", "The base has a store here, which was removed or moved.", path)
        for path, how in change.paths.items()
        if how == "D" and posixpath.basename(path) == _SETTINGS
    ]


def _other_stores(change: Change, checked: str | None) -> list[ReviewRemark]:
    """A review that looked in the wrong place must not pass for a review of the store."""
    kept = (path for path in change.base_files if change.paths.get(path) != "D")
    folders = [path.removesuffix(_SETTINGS) for path in kept if path.endswith(f"/{_SETTINGS}")]
    message = "This store is changed, and was not checked; name it with --store."
    return [
        ReviewRemark("warning" if checked else "error", message, folder + _SETTINGS)
        for folder in folders
        if folder != checked and any(path.startswith(folder) for path in change.paths)
    ]


def _changed_settings(change: Change, folder: str) -> list[ReviewRemark]:
    messages = {
        folder + SIGNERS_FILE: "The allowed signers are changed. Those of the base were used.",
        folder + _SETTINGS: "The store's settings are changed.",
    }
    return [
        ReviewRemark("warning", message, path)
        for path, message in messages.items()
        if path in change.paths and f"{folder}{_SETTINGS}" in change.base_files
    ]


def _summary(found: Verification) -> str:
    if not found.ok:
        return f"{counted(len(found.problems), 'problem')} in {counted(found.records, 'record')}"
    summary = f"{counted(found.records, 'record')} verified"
    if found.since:
        summary += ", and nothing removed or changed"
    if found.unsigned_batches is not None:
        unsigned = counted(found.unsigned_batches, "batch", "batches")
        summary += f"; {counted(len(found.signatures), 'good signature')}, {unsigned} unsigned"
    return summary
