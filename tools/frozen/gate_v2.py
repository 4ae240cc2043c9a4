"""Write the frozen store of `gate --method rerun`: python -m tools.frozen.gate_v2 OUT

A frozen store is written once, by the commit that releases the version, and never again. This one
holds the synthetic teams of the method's own tests, each under a name of its own.
"""

import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.rules.gate import test_baselines, test_rerun
from tests.rules.gate.teams import Team
from tests.sharing import team as jobs
from tools.frozen.writing import frozen_store

GROUPS = (
    test_rerun.TestEvals,
    test_rerun.TestWhatARunIs,
    test_rerun.TestLegs,
    test_rerun.TestPolicies,
    test_baselines.TestWhatComesAfter,
)


def scenarios():
    """Each is a list of steps that take a team."""
    for situation in test_rerun.SITUATIONS.values():
        yield [partial(test_rerun.test_situation, situation=situation)]
    for group in (each() for each in GROUPS):
        first = [group.prepare] if hasattr(group, "prepare") else []
        for name in filter(lambda name: name.startswith("test_"), vars(type(group))):
            yield [*first, getattr(group, name)]


def shallow_jobs(folder):
    """The remote of jobs that each began empty, and wrote baselines on the ones before."""
    team = jobs.Team(folder, str(folder / "remote"))
    for run in range(1, 24):
        if run % 10 == 1:
            team.job(run)
        else:
            team.import_runs([run])
    team.job(24, branch="pull/1")
    return team.address


def main(out):
    logging.disable(logging.WARNING)
    with frozen_store(out) as book:
        for number, steps in enumerate(scenarios()):
            team = Team(book, f"t{number:02}.")
            for step in steps:
                step(team)
        with tempfile.TemporaryDirectory() as scratch:
            book.pull(shallow_jobs(Path(scratch)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
