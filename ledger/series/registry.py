"""Which files each case consumes."""

from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import attrs

from ledger.config import Reads, read_settings
from ledger.errors import InputError
from ledger.records.values import clean_name
from ledger.series.settings import (
    SERIES,
    Extensible,
    Text,
    Texts,
    Trials,
    Version,
    as_text,
    read_document,
)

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
    stray_keys: tuple[str, ...] = ()
    """Names that it gives a tier, a kind or the power to block, and that match nothing."""

    def with_harness_patterns(self, patterns: tuple[str, ...]) -> "Registry":
        """Every case consumes the harness's files, though gstack does not count that."""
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


def _as_manifest_path(value: object) -> str:
    path = PureWindowsPath(as_text(value))  # it reads either kind of slash
    if path.anchor or ".." in path.parts:
        raise InputError("expected a path from the repository's root")
    return path.as_posix() if path.parts else ""


@attrs.frozen
class _HarnessTable:
    version: Version = 0
    manifest: Annotated[str, Reads(_as_manifest_path)] = ""


@attrs.frozen
class _CaseTable:
    files: Texts = ()
    tier: Annotated[str | None, Reads(as_text)] = None
    """Left out, the case blocks. JSON's null reads as empty text: a tier that never does."""
    trials: Trials = 1


@attrs.frozen
class _RegistryFile:
    cases: dict[Text, _CaseTable] = attrs.field(factory=dict)
    globals: Texts = ()
    tests: Texts = ()
    blocking: Texts = _BLOCKING_TIERS
    harness: _HarnessTable = _HarnessTable()


@attrs.frozen
class _GstackHarnessTable(_HarnessTable, Extensible):
    patterns: Texts = ()


@attrs.frozen
class _GstackFile(Extensible):
    touchfiles: dict[Text, Texts] = attrs.field(factory=dict)
    judgeTouchfiles: dict[Text, Texts] = attrs.field(factory=dict)  # noqa: N815 (gstack's key)
    tiers: dict[Text, Text] = attrs.field(factory=dict)
    kinds: dict[Text, Text] = attrs.field(factory=dict)
    globals: Texts = ()
    harness: _GstackHarnessTable = _GstackHarnessTable()


def read_registry(path: Path) -> Registry:
    document = read_document(path)
    if "touchfiles" in document.values or "judgeTouchfiles" in document.values:
        registry = _gstack_registry(read_settings(_GstackFile, document, dialect=SERIES), path)
    else:
        registry = _own_registry(read_settings(_RegistryFile, document, dialect=SERIES), path)
    if not registry.cases and not registry.globals:
        raise InputError(f"{path}: the registry names no case; expected `cases` or `touchfiles`")
    return registry


def _own_registry(file: _RegistryFile, path: Path) -> Registry:
    cases = [
        Case(name, case.files, case.tier is None or case.tier in file.blocking, case.trials)
        for name, case in file.cases.items()
    ]
    tiers = {case.tier for case in file.cases.values()}
    return Registry(
        cases=_by_id(cases, f"{path}: cases"),
        globals=file.globals,
        tests=file.tests,
        harness_version=file.harness.version,
        manifests=(file.harness.manifest or MANIFEST,),
        stray_keys=()
        if file.blocking == _BLOCKING_TIERS
        else tuple(sorted({*file.blocking} - tiers)),
    )


def _gstack_registry(file: _GstackFile, path: Path) -> Registry:
    patterns, manifest = file.judgeTouchfiles | file.touchfiles, file.harness.manifest
    stray = tuple(sorted((file.tiers.keys() | file.kinds.keys()) - patterns.keys()))
    cases = [
        Case(
            name,
            patterns.get(name, ()),
            blocks=file.tiers.get(name) in _BLOCKING_TIERS,
            trials_per_run=_GSTACK_PANEL.get(file.kinds.get(name, ""), 1),
            scheduled=name in file.touchfiles,
        )
        for name in file.touchfiles | file.judgeTouchfiles | file.tiers
    ]
    return Registry(
        cases=_by_id(cases, f"{path}: touchfiles"),
        globals=file.globals,
        tests=("**.test.ts",),
        harness_patterns=file.harness.patterns,
        harness_version=file.harness.version,
        manifests=(manifest,) if manifest else (MANIFEST, f"scripts/{MANIFEST}"),
        is_gstack=True,
        stray_keys=stray,
    )


def _by_id(cases: list[Case], table: str) -> dict[str, Case]:
    """The cases, keyed as the store spells case ids."""
    found: dict[str, Case] = {}
    for case in cases:
        case_id = clean_name(case.name)
        if case_id is None or case_id in found:
            raise InputError(f"{table}.{case.name}: the name is empty or given twice")
        found[case_id] = case
    return found
