"""Settle each pin by the cheapest step that can. A step sees only what earlier ones left open."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import attrs

from ledger.git.objects import Version
from ledger.git.work_tree import working_files
from ledger.pins import search, stored
from ledger.pins.commits import GitIds, may_be_git_id
from ledger.pins.documents import Document, read_pins
from ledger.pins.naming import Naming
from ledger.pins.pin import CheckedPin, Digest, Outcome
from ledger.pins.places import LFS
from ledger.pins.review_runs import Covered
from ledger.pins.scope import Scope
from ledger.pins.verdicts import Case, at_sight, mismatch, unsettled
from ledger.query.reader import Reader


class Checker:
    def __init__(self, scope: Scope, reader: Reader | None, depth: int = search.DEPTH) -> None:
        self._scope, self._depth, self._naming = scope, depth, Naming(scope)
        self._reader = reader if reader and not reader.is_empty() else None
        self.cited: dict[str, list[tuple[str, int]]] = {}
        """The id of each record that was pinned, with the documents and lines that do so."""

    def check(self, documents: Iterable[Document]) -> list[CheckedPin]:
        cases = [Case(each, pin, at_sight(pin)) for each in documents for pin in read_pins(each)]
        for step in (
            self._by_name,
            self._as_git_id,
            self._as_record,
            self._by_past_of_name,
            self._by_content,
            self._in_store,
            self._by_past_content,
        ):
            if still_open := [case for case in cases if case.outcome is None]:
                step(still_open)
        for case in cases:
            case.outcome = case.outcome or unsettled(case, self._naming, self._searched)
        return [case.checked() for case in cases if case.is_reported]

    def _by_name(self, cases: list[Case]) -> None:
        for case in filter(Case.may_be_content, cases):
            files = self._naming.files(case.document, case.pin)
            if held := next((each for each in files if case.digest.is_of(each.hashes)), None):
                case.outcome = Outcome("ok", held.shown)
            elif files and case.pin.about != "nothing":
                case.beside = files[0]
                is_known = LFS not in files[0].hashes or case.digest.algorithms == ("sha256",)
                case.is_accused = (
                    case.pin.bound and is_known and not self._naming.is_ambiguous(files[0])
                )

    def _as_git_id(self, cases: list[Case]) -> None:
        scope, cases = self._scope, [case for case in cases if may_be_git_id(case.pin)]
        if scope.repo and scope.commit and cases:
            ids = GitIds(scope.repo, scope.commit, (case.pin for case in cases))
            for case in cases:
                case.outcome = ids.outcome(case.pin, case.document.path)

    def _as_record(self, cases: list[Case]) -> None:
        cases = [case for case in cases if case.is_long_enough]
        if self._reader and cases:
            found = stored.among_records(
                self._reader, self._covered, {case.digest for case in cases}
            )
            for case in (case for case in cases if case.digest in found):
                record_id, case.outcome = found[case.digest]
                self.cited.setdefault(record_id, []).append((case.document.name, case.pin.line))

    def _by_past_of_name(self, cases: list[Case]) -> None:
        """A file that once had the digest is surely the one that was meant."""
        claims = [
            (case, named)
            for case in cases
            if (named := case.beside) and named.place is self._scope.tree
        ]
        found = search.at_paths(self._scope, ((named.path, case.digest) for case, named in claims))
        converted = self._only_converted(found.values())
        for case, named in claims:
            if version := found.get((named.path, case.digest)):
                if version in converted:
                    case.outcome = Outcome("ok", named.shown, "as committed; git converts it here")
                else:
                    case.outcome = mismatch(case, version) if case.pin.bound else _stale(version)
        for case in cases:
            if not case.outcome and case.is_refuted and case.beside and not case.beside.is_guess:
                case.outcome = mismatch(case)

    def _by_content(self, cases: list[Case]) -> None:
        for place in (self._scope.tree, *self._scope.folders):
            found = search.in_place(self._scope, place, _digests(cases))
            outcomes = {digest: Outcome("ok", place.shown(path)) for digest, path in found.items()}
            _settle(cases, outcomes, is_in_tree=place is self._scope.tree)

    def _in_store(self, cases: list[Case]) -> None:
        if self._reader and (digests := _digests(cases)):
            # An output that was kept is a blob too, but it speaks only for its own head.
            if self._covered:
                _settle(cases, stored.among_outputs(self._reader, self._covered, digests))
            _settle(cases, stored.among_blobs(self._reader, digests))

    def _by_past_content(self, cases: list[Case]) -> None:
        found = search.in_history(self._scope, _digests(cases), self._depth)
        converted = self._only_converted(found.values())
        outcomes = {
            digest: Outcome("ok", version.path) if version in converted else _stale(version)
            for digest, version in found.items()
        }
        _settle(cases, outcomes)

    def _only_converted(self, versions: Iterable[Version]) -> set[Version]:
        """Those that are on disk unchanged, but for the line ends or filters of this checkout."""
        repo, versions = self._scope.repo, list(versions)
        if not repo or not versions or not self._scope.is_on_disk:
            return set()
        files = working_files(repo, lambda *_: False)
        return {each for each in versions if files.get(each.path) == each.blob}

    @cached_property
    def _covered(self) -> Covered | None:
        repo, commit = self._scope.repo, self._scope.commit
        at = None if self._scope.is_on_disk or not commit else commit.id
        return Covered(repo, at) if repo else None

    @property
    def _searched(self) -> str:
        places = ["the tree", *(["the given folders"] if self._scope.folders else ())]
        places += ["the store"] if self._reader else []
        if self._scope.commit:
            places.append("recent history" if self._depth else "history")
        return ", ".join(places[:-1]) + " or " * (len(places) > 1) + places[-1]


def _digests(cases: list[Case]) -> set[Digest]:
    return {case.digest for case in cases if case.is_sought}


def _settle(
    cases: list[Case], found: Mapping[Digest, Outcome], *, is_in_tree: bool = False
) -> None:
    for case in cases:
        if case.is_sought and (outcome := found.get(case.digest)):
            if case.is_accused and case.beside and (is_in_tree or not case.beside.is_guess):
                case.outcome = attrs.evolve(mismatch(case), note=f"it is that of {outcome.target}")
            else:
                case.outcome = outcome


def _stale(version: Version) -> Outcome:
    return Outcome("stale", version.path, f"last true at {version.commit[:12]}", version.commit)
