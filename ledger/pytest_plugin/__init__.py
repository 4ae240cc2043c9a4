"""`pytest --ledger`: record every outcome. `docs/recording.md` is the manual.

Every pytest run in the environment loads this module, so it holds only the options and the
fixture. The parts that do the work are imported and registered when they are asked for.
It names nothing that an old pytest lacks.
"""

from __future__ import annotations

import pytest

from ledger.pytest_plugin.notes import TrialNotes

__all__ = ["TrialNotes"]

_SWITCHES = (
    "",
    "_store",
    "_repeat",
    "_quarantine",
    "_run_id",
    "_branch",
    "_leg",
    "_model",
    "_param",
    "_label",
)
_REPORTS_ONLY = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
    "help",
    "markers",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("ledger", "evidence-ledger (each option implies --ledger)").addoption
    add("--ledger", action="store_true", default=None, help="Record every outcome in the store.")
    add(
        "--ledger-store",
        metavar="PATH",
        help="The store's folder. Default: LEDGER_STORE, ledger_store, the nearest store/.",
    )
    add("--ledger-repeat", type=int, metavar="N", help="Run each test N times.")
    add(
        "--ledger-quarantine",
        action="store_true",
        default=None,
        help="Record the failures of quarantined cases, but do not fail the session for them.",
    )
    add("--ledger-run-id", metavar="ID", help="The run. Default: the CI run, else a new one.")
    add("--ledger-branch", metavar="NAME", help="The branch. Default: the CI job's, else git's.")
    add("--ledger-leg", metavar="NAME", help="The shard or matrix leg. Default: the CI job.")
    add("--ledger-model", metavar="NAME", help="The model that is tried.")
    add(
        "--ledger-param",
        action="append",
        metavar="NAME=TEXT",
        help="More of the subject; splits a series.",
    )
    add(
        "--ledger-label",
        action="append",
        metavar="NAME=TEXT",
        help="For filtering; never splits a series.",
    )
    parser.addini("ledger", "Record every outcome, as with --ledger.", type="bool", default=False)
    parser.addini("ledger_store", "The store's folder, from this file's folder.")


def pytest_configure(config: pytest.Config) -> None:
    options = vars(config.option)
    given = (options[f"ledger{suffix}"] for suffix in _SWITCHES)
    asked = config.getini("ledger") or any(value is not None for value in given)
    if asked and not any(map(options.get, _REPORTS_ONLY)):
        if getattr(pytest, "version_tuple", ()) < (8,):
            cause = f"recording needs pytest 8 or later, and this is {pytest.__version__}"
            raise pytest.UsageError(f"ledger: {cause}; upgrade it, or import its --junitxml report")
        from ledger.pytest_plugin.activation import switch_on

        switch_on(config)


@pytest.fixture
def ledger_trial(request: pytest.FixtureRequest) -> TrialNotes:
    """Add scores, usage, a model or a prompt to this test's trial. Idle without --ledger."""
    annotator = request.config.pluginmanager.get_plugin("ledger-annotator")
    notes: TrialNotes = annotator.notes_for(request.node) if annotator else TrialNotes(None)
    return notes
