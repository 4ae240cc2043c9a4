"""Hold each fixture's oracle to its own solutions, before any model's time is spent on it."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from ledger import progress
from ledger.agents.harness import trees
from ledger.agents.harness.sandbox import Sandbox, choose_isolation
from ledger.agents.suite import oracle
from ledger.agents.suite.answer import Answer
from ledger.agents.suite.fixture import ANSWER_FILE, Fixture, read_fixture
from ledger.agents.suite.settings import Suite

_REFERENCE, _NOTHING = "reference", "(nothing)"


def check_fixtures(suite: Suite) -> Iterator[dict[str, Any]]:
    """A row for each solution: `reference` must pass; the others, and doing nothing, must fail."""
    sandbox = partial(Sandbox, isolation=choose_isolation(suite.settings.isolation))
    fixtures = [read_fixture(*each) for each in suite.fixture_folders().items()]
    for done, fixture in enumerate(fixtures):
        progress.report("Checking fixtures", done, len(fixtures))
        fixture.check_programs()
        fixture = attrs.evolve(fixture, folder=fixture.folder.resolve())
        others = {path.name for path in fixture.folder.glob("solutions/*") if path.is_dir()}
        for name in (_REFERENCE, _NOTHING, *sorted(others - {_REFERENCE})):
            failures = oracle.grade(fixture, *_solved(fixture, name), sandbox).failures
            why = failures[0].reason if failures else None
            if name == _REFERENCE and name not in others:
                why = "the folder solutions/reference is missing"
            yield {
                "case_id": fixture.name,
                "solution": name,
                "outcome": "failed" if failures else "passed",
                "ok": (name == _REFERENCE) != bool(failures),
                "message": why,
            }


def _solved(fixture: Fixture, name: str) -> tuple[trees.Patch, Answer]:
    """A solution's files are laid over the tree."""
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        work = Path(scratch).resolve()
        shutil.copytree(fixture.tree, work, symlinks=True, dirs_exist_ok=True)
        if (solution := fixture.folder / "solutions" / name).is_dir():
            files = trees.patch_between({}, trees.listing(solution), solution)
            trees.apply({path: change for path, change in files.items() if change}, work)
        before = trees.listing(fixture.tree, fixture.settings.is_ignored)
        after = trees.listing(work, fixture.settings.is_ignored)
        answer = Answer.read(trees.plain_bytes(work / ANSWER_FILE))
        return trees.patch_between(before, after, work), answer
