"""What a runner needs of a registration: the evaluations still to make, and the budget left.

    for evaluation in evaluations(reader.session(), registration):
        if not (left := budget(reader.session(), registration, evaluation.arm)):
            stop(left.reason)
        append(evaluation.trial_fields() | run(evaluation))

Record one trial for each evaluation, with all of `trial_fields()` unchanged, and its `cost_usd`.
Never retry one: record it as `ungradable`. If that voids a run and the registration allows a
rerun, `evaluations` then lists that run again, at its next `attempt`.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import attrs

from ledger.errors import InputError, shown
from ledger.experiments.budget import Budget, budget_of
from ledger.experiments.protocol import ARMS
from ledger.experiments.registration import find_registration
from ledger.experiments.runs import ArmRun, lay_out
from ledger.experiments.trials import part_of, registered_trials, repeated_trials, stored_trials
from ledger.query.session import Session


@attrs.frozen(kw_only=True)
class Evaluation:
    registration: str
    """The whole id."""
    arm: str
    """`stock` or `challenger`."""
    fields: Mapping[str, Any]
    """What the arm fixes, of `prompt`, `harness`, `model`, `cli_version`, `policy_version` and
    `params`. A trial may add to `params` and the others, alike in both arms."""
    case_id: str
    fixture: str | None
    """The id of the case's fixture, where its pool gave one."""
    labels: Mapping[str, str]
    """The case's labels, from its pool."""
    repetition: int
    attempt: int
    part: str
    """Keeps its trial from being taken for a duplicate of an earlier one."""

    def trial_fields(self) -> dict[str, Any]:
        """The fields of its trial that are known before it runs."""
        known = attrs.asdict(self, filter=lambda field, value: bool(value) and field.name != "arm")
        return {**known.pop("fields", {}), **known}


def evaluations(session: Session, registration: str) -> list[Evaluation]:
    """The planned evaluations that have no trial yet, so that a stopped runner can resume.

    `registration` is an id or a unique prefix. Raises `NotFoundError`.
    """
    found = find_registration(session, registration)
    protocol, trials = found.protocol, stored_trials(session, found)
    retracted = Counter((t.arm, t.case_id, t.attempt, t.repetition) for t in trials if t.retracted)
    runs = [
        ArmRun(run.arm, run.split, run.attempt + 1, [], False) if run.is_void else run
        for run in lay_out(found, trials).runs
    ]
    planned = [
        Evaluation(
            registration=found.id,
            arm=run.arm,
            fields=protocol.arms[run.arm].fields(),
            case_id=case.case_id,
            fixture=case.fixture,
            labels=case.labels,
            repetition=repetition,
            attempt=run.attempt,
            part=part_of(found, retracted[run.arm, case.case_id, run.attempt, repetition]),
        )
        for run in runs
        if run.attempt <= protocol.reruns + 1
        for case, repetition in run.missing(protocol.repetitions)
    ]
    # The arms take turns, so that a drifting service or a spent budget meets both alike.
    return sorted(planned, key=lambda each: (each.repetition, each.case_id))


def budget(session: Session, registration: str, arm: str | None = None) -> Budget:
    """What has been used and what is left. It is true while another evaluation (of `arm`) fits."""
    if arm not in (None, *ARMS):
        raise InputError(f"arm: expected 'stock' or 'challenger', got {shown(arm)}")
    found = find_registration(session, registration)
    made = registered_trials(session, found) + repeated_trials(session, found)
    return budget_of(found, made, arm)
