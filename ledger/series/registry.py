"""Which files each case consumes."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import attrs

from ledger.errors import InputError
from ledger.records.values import clean_name
from ledger.series.documents import Table, read_document

MANIFEST = "harness-version.json"

_BLOCKING_TIERS = ("gate", "periodic")
_GSTACK_PANEL = {"behavior": 3}


class Case(NamedTuple):
    name: str
    """As the registry spells it, which is what digests cover."""
    patterns: tuple[str, ...] = ()
    blocks: bool = True
    trials_per_run: int = 1
    scheduled: bool = True
    """Whether the periodic run includes it. gstack's leaves out cases that are only judged."""


@attrs.frozen(kw_only=True)
class Registry:
    """The default, with no cases, leaves every case to pytest's convention."""

    cases: dict[str, Case] = attrs.field(factory=dict)
    globals: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    """Test files: a case is present while it has one, and they are never part of the harness."""
    harness_patterns: tuple[str, ...] = ()
    harness_version: int = 0
    """The version where there is no manifest."""
    manifests: tuple[str, ...] = (MANIFEST,)
    """Where the manifest may be. A new one goes to the first."""
    is_gstack: bool = False

    def pinning(self, patterns: tuple[str, ...]) -> "Registry":
        """With more harness files. Every case consumes them, though gstack does not count that."""
        if self.is_gstack:
            return attrs.evolve(self, harness_patterns=self.harness_patterns + patterns)
        return attrs.evolve(self, globals=self.globals + patterns)

    @property
    def backtests_see_bumps(self) -> bool:
        """gstack's backtests hold the harness's version still, and ours must agree with them."""
        return not self.is_gstack

    def patterns(self) -> set[str]:
        listed = {pattern for case in self.cases.values() for pattern in case.patterns}
        return listed.union(self.globals, self.harness_patterns)

    def blocks(self, case_id: str) -> bool:
        return self.cases[case_id].blocks if case_id in self.cases else not self.is_gstack


def read_registry(path: Path) -> Registry:
    document = read_document(path)
    is_gstack = "touchfiles" in document.values or "judgeTouchfiles" in document.values
    registry = _gstack_registry(document) if is_gstack else _own_registry(document)
    document.check()
    if not registry.cases and not registry.globals:
        raise InputError(f"{path}: the registry names no case; expected `cases` or `touchfiles`")
    return registry


def _own_registry(document: Table) -> Registry:
    document.allow("cases", "globals", "tests", "blocking", "harness")
    harness, listed = document.table("harness"), document.table("cases")
    harness.allow("version", "manifest")
    blocking = document.texts("blocking", _BLOCKING_TIERS)
    cases = []
    for name in listed.values:
        case = listed.table(name)
        case.allow("files", "tier", "trials")
        blocks = "tier" not in case.values or case.text("tier") in blocking
        cases.append(Case(name, case.texts("files"), blocks, case.whole("trials", 1, least=1)))
    return Registry(
        cases=_by_id(cases, listed),
        globals=document.texts("globals"),
        tests=document.texts("tests"),
        harness_version=harness.whole("version", 0),
        manifests=_manifests(harness, MANIFEST),
    )


def _gstack_registry(document: Table) -> Registry:
    run, judged, tiers, kinds, harness = map(
        document.table, ("touchfiles", "judgeTouchfiles", "tiers", "kinds", "harness")
    )
    cases = [
        Case(
            name,
            (run if name in run.values else judged).texts(name),
            blocks=tiers.text(name) in _BLOCKING_TIERS,
            trials_per_run=_GSTACK_PANEL.get(kinds.text(name), 1),
            scheduled=name in run.values,
        )
        for name in run.values | judged.values | tiers.values
    ]
    return Registry(
        cases=_by_id(cases, run),
        globals=document.texts("globals"),
        tests=("**.test.ts",),
        harness_patterns=harness.texts("patterns"),
        harness_version=harness.whole("version", 0),
        manifests=_manifests(harness, MANIFEST, f"scripts/{MANIFEST}"),
        is_gstack=True,
    )


def _manifests(harness: Table, *usual: str) -> tuple[str, ...]:
    path = PureWindowsPath(harness.text("manifest"))  # it reads either kind of slash
    if path.anchor or ".." in path.parts:
        harness.reject("manifest", "expected a path from the repository's root")
    return (path.as_posix(),) if path.parts else usual


def _by_id(cases: list[Case], table: Table) -> dict[str, Case]:
    """Keyed as the store spells case ids."""
    found: dict[str, Case] = {}
    for case in cases:
        case_id = clean_name(case.name)
        if case_id is None or case_id in found:
            table.reject(case.name, "the name is empty or given twice")
        else:
            found[case_id] = case
    return found
