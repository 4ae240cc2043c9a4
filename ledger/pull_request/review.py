"""Run every check on a pull request."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import attrs

from ledger.errors import StoreError, counted
from ledger.pins.check import Checker
from ledger.pins.documents import Document, given_documents, is_document, tree_document
from ledger.pins.pin import CheckedPin, tally
from ledger.pins.places import Scope, open_scope
from ledger.pins.review_runs import KIND, ValidationRun, recorded_runs
from ledger.pull_request.change import Change
from ledger.pull_request.decisions import Policies, check_decisions
from ledger.pull_request.harness import check_harness
from ledger.pull_request.recording import Recording, RunOptions
from ledger.pull_request.result import Level, Review, ReviewCheck, ReviewRemark, remark_at
from ledger.pull_request.store import StoreChange, check_retractions, check_store
from ledger.query.reader import Reader
from ledger.records.canonical import canonical_bytes
from ledger.series.project import PathLike
from ledger.series.registry import MANIFEST
from ledger.storage.store import Store

_TOOL = "evidence-ledger"


def review(
    reader: Reader | None,
    change: Change,
    *,
    text: str | bytes | None,
    roots: Sequence[Path],
    registry: PathLike | None,
    strict: bool,
) -> Review:
    with _without_cache(reader) as fresh:
        layout = fresh.store.layout if fresh else None
        try:
            added = StoreChange(fresh, change) if fresh else None
            unreadable = None
        except StoreError as error:
            added, unreadable = None, error
        with open_scope(change.repo.root, None, roots) as scope:
            checker = Checker(scope, fresh if added else None, tracked=change.tracked)
            pins = checker.check(_documents_of(scope, change, text))
            policies = Policies(change, scope.tree, added)
        store, verified = check_store(fresh, change, checker.cited)
        # A damaged store answers no query, and then its check says why.
        if unreadable and store.status != "failed":
            raise unreadable
        checks = [store, _check_pins(pins, strict=strict), check_harness(change, layout, registry)]
        checks.append(policies.check())
        runs = _runs(added, change) if added else []
        if added and verified:
            decisions = check_decisions(added, checker.cited, verified, policies)
            checks += [decisions, check_retractions(added), _check_runs(runs)]
    is_ok = all(check.status != "failed" for check in checks)
    return Review(ok=is_ok, head=change.head, base=change.base, checks=checks, pins=pins, runs=runs)


@contextmanager
def _without_cache(reader: Reader | None) -> Iterator[Reader | None]:
    """The store, if there is one, read from its log alone: a change can commit a cache."""
    if reader is None or not reader.store.layout.exists():
        yield None
        return
    store = Store(reader.store.layout.root, cached=False)
    with closing(Reader(store, distrusting=store.snapshot)) as fresh:
        yield fresh


def recorded(reader: Reader | None, change: Change, found: Review) -> Review:
    """The review, with the id of its record. The one output, which is kept, is its checks."""
    if reader is None:
        raise StoreError("it takes a store to record a review")
    options = RunOptions(tool=_TOOL, tool_version=version(_TOOL), base=change.base, keep=True)
    checks = canonical_bytes([attrs.asdict(check) for check in found.checks])
    recording = Recording(reader, change.repo, options, change.tracked)
    return attrs.evolve(found, id=recording.finish(0 if found.ok else 1, {"checks": checks}).id)


def _runs(added: StoreChange, change: Change) -> list[ValidationRun]:
    new = {each.id for each in added.new(KIND)}
    every = recorded_runs(added.session, change.tracked)
    return [run for run in every if run.current or run.id in new]


def _check_runs(runs: list[ValidationRun]) -> ReviewCheck:
    """An earlier run of a tool is still listed: a pass at the second try is worth knowing of."""
    remarks = []
    for run in reversed(runs):
        tool = " ".join(filter(None, [run.tool, run.tool_version]))
        where = f"uncommitted changes to {run.head[:12]}" if run.uncommitted else run.head[:12]
        said = f"{tool} exited with {run.exit_status} on {where}"
        level: Level = "warning" if run.current and run.exit_status else "notice"
        if run.current:
            message = f"Current: {said}, and the files that it covered are unchanged"
        else:
            message = f"Historical: {said}, which says nothing of this head"
        remarks.append(ReviewRemark(level, f"{message} (record {run.id[:12]})."))
    current = sum(run.current for run in runs)
    summary = f"{counted(current, 'current run')}, and {len(runs) - current:,} historical"
    return ReviewCheck("runs", summary if runs else "No run is recorded for this head", remarks)


def _documents_of(scope: Scope, change: Change, text: str | bytes | None) -> Iterator[Document]:
    for path in change.paths:
        # The harness's manifest has a check of its own.
        is_wanted = is_document(path) and posixpath.basename(path) != MANIFEST
        if is_wanted and (document := tree_document(scope.tree, path, path)):
            yield document
    yield from given_documents(scope, (), text)


def _check_pins(pins: list[CheckedPin], *, strict: bool) -> ReviewCheck:
    """Most unchecked pins are of no file at all, so they are only counted."""
    remarks = []
    for pin in pins:
        if pin.fails(strict=strict) or pin.status == "missing":
            level: Level = "error" if pin.fails(strict=strict) else "warning"
            of_target = f" of {pin.target}" if pin.target else ""
            status = "a mismatch" if pin.status == "mismatch" else pin.status
            brief = pin.pin if len(pin.pin) <= 20 else f"{pin.pin[:16]}…"
            message = f"The pin {brief}{of_target} is {status}: {pin.note}."
            remarks.append(remark_at(level, message, pin.file, pin.line))
    return ReviewCheck("pins", tally(pins) if pins else "No pins in what changed", remarks)
