"""A pytest plugin that keeps only the cases listed in the JSON file beside it.

A copy runs in the tests' own environment, so it imports nothing of `ledger` and suits old
releases of Python and pytest.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    # A few cases would miss pytest-cov's floor, and overwrite the whole suite's figures.
    early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # Every wanted case must run, whichever failed before it.
    config.option.maxfail = 0
    config.option.lf = config.option.stepwise = False


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Iterator[None]:
    yield  # other plugins choose first, so that a shard is cut as it was before
    case_ids = json.loads(Path(__file__).with_suffix(".json").read_text())
    names = [_dotted(item.nodeid.replace(".py::", "::", 1)) for item in items]
    collected = set(names)
    matches = [collected & _endings(_dotted(case_id)) for case_id in case_ids]
    if not all(matches):
        return  # a case that is not found by its id may still be among the rest
    wanted = set().union(*matches)
    is_wanted = {item: names[index] in wanted for index, item in enumerate(items)}
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted[item]])
    items[:] = [item for item in items if is_wanted[item]]


def _dotted(name: str) -> str:
    """What a node id and its case id have in common."""
    return name.replace("::", ".").replace("/", ".")


def _endings(name: str) -> set[str]:
    """The name less any number of its first parts, which `--junit-prefix` may have added."""
    parts = name.split(".")
    return {".".join(parts[index:]) for index in range(len(parts))}
