"""Lay a registration's trials against its plan. A run is one arm on one split."""

from collections.abc import Sequence
from fractions import Fraction

import attrs

from ledger.experiments.registration import Registration
from ledger.experiments.splits.split import Case, Split
from ledger.experiments.trials import RegisteredTrial


@attrs.frozen
class ArmRun:
    """One attempt of one arm on one split."""

    arm: str
    split: Split
    attempt: int
    trials: list[RegisteredTrial]
    is_void: bool
    """More of its planned trials were ungradable than is tolerated."""

    @property
    def ungradable(self) -> list[RegisteredTrial]:
        return [each for each in self.trials if each.outcome == "ungradable"]

    def missing(self, repetitions: int) -> list[tuple[Case, int]]:
        """Each case and repetition that has no trial yet."""
        made: dict[str, list[int]] = {}
        for trial in self.trials:
            made.setdefault(trial.case_id, []).append(trial.repetition)
        missing = []
        for case in self.split.cases:
            numbers = made.get(case.case_id, [])
            unused = [number for number in range(1, repetitions + 1) if number not in numbers]
            # Trials that are not numbered all count as repetition 1.
            missing += [(case, number) for number in unused[: repetitions - len(numbers)]]
        return missing


@attrs.frozen
class ArmRuns:
    runs: list[ArmRun]
    """The attempts that count: of each, the first that is not void, or else the last begun."""
    voided: list[ArmRun]
    """Attempts that a rerun has replaced."""
    surplus: list[RegisteredTrial]
    """Trials of a registered arm for which the plan has no place."""


def lay_out(registration: Registration, trials: Sequence[RegisteredTrial]) -> ArmRuns:
    protocol = registration.protocol
    counting = [each for each in trials if each.arm and not each.retracted]
    places: dict[tuple[str | None, str, int], list[RegisteredTrial]] = {}
    for trial in counting:
        if not trial.retry and trial.repetition <= protocol.repetitions:
            places.setdefault((trial.arm, trial.case_id, trial.attempt), []).append(trial)

    def attempt(arm: str, split: Split, number: int) -> ArmRun:
        placed = [
            trial
            for case in split.cases
            for trial in places.get((arm, case.case_id, number), [])[: protocol.repetitions]
        ]
        tolerated = Fraction(str(protocol.max_ungradable)) * len(split.cases) * protocol.repetitions
        is_void = sum(each.outcome == "ungradable" for each in placed) > tolerated
        return ArmRun(arm, split, number, placed, is_void)

    runs, voided = [], []
    for split in registration.splits:
        for arm in protocol.arms:
            run = attempt(arm, split, 1)
            while run.is_void and run.attempt <= protocol.reruns:
                if not (rerun := attempt(arm, split, run.attempt + 1)).trials:
                    break
                voided.append(run)
                run = rerun
            runs.append(run)
    placed = {trial.id for run in runs + voided for trial in run.trials}
    return ArmRuns(runs, voided, [each for each in counting if each.id not in placed])
