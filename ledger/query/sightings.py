"""Cases run by run, as the gate reads them. `rates` and `triage` both count these."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from ledger.query.engine import literal, statement
from ledger.query.session import Session
from ledger.stats.failures import outages

Execute = Callable[[str], list[tuple[Any, ...]]]

_IS_FILE_RUN = "length(run_id) >= 64 AND regexp_matches(run_id, '^[0-9a-f]{64}')"
RUN = (
    f"CASE WHEN run_id IS NULL OR (commit_sha IS NOT NULL AND {_IS_FILE_RUN})"
    " THEN received_at::VARCHAR ELSE run_id END"
)
"""With `commit_sha`, a trial's run. Unlike the gate's, it needs no batch, which exports lack."""
LEG = "coalesce(labels['leg'], labels['ci_job'], '')"
# Trials that name neither run nor commit are a history, so each has a seat of its own.
_SEAT = (
    "CASE WHEN commit_sha IS NOT NULL THEN 0 WHEN run_id IS NULL THEN line"
    f" WHEN {_IS_FILE_RUN} THEN repetition ELSE 0 END"
)
RUN_COLUMNS = f"{RUN} AS run, {LEG} AS leg, {_SEAT} AS seat"


def find_outages(execute: Execute, trials: str) -> set[str]:
    """The legs of runs that failed en masse, each held against runs of its leg and model."""
    query = statement("run_sizes", trials=trials, run=RUN, leg=LEG, run_leg=_run_leg("run", "leg"))
    alike: dict[object, dict[str, tuple[int, int]]] = defaultdict(dict)
    for run_leg, leg, model, failures, cases in execute(query):
        alike[leg, model][run_leg] = failures, cases
    return {run_leg for runs in alike.values() for run_leg in outages(runs)}


def stored_outages(session: Session) -> set[str]:
    """Of the whole store, so that no filter changes what was an outage."""
    return find_outages(session.remembered, "internal.evidence")


def in_outage(found: Collection[str], run: str = RUN, leg: str = LEG) -> str:
    """A condition on a trial, or on a group of them that has the columns `run` and `leg`."""
    listed = ", ".join(map(literal, sorted(found)))
    return f"{_run_leg(run, leg)} IN ({listed})" if found else "false"


def sightings_sql(trials: str, found_outages: Collection[str]) -> str:
    is_outage = in_outage(found_outages, "run", "leg")
    return f"({statement('sightings', trials=trials, in_outage=is_outage)})"


def _run_leg(run: str, leg: str) -> str:
    return f"concat_ws(' ', {run}, coalesce(commit_sha, ''), {leg}, coalesce(model, ''))"
