"""Lay a registration's trials against its plan. A run is one arm on one split."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs

from ledger.experiments.registration import Registration
from ledger.experiments.splits.split import Case, Split
from ledger.experiments.trials import Cited


@attrs.frozen
class Run:
    """At the attempt that counts: the first that is not void, or else the last that began."""

    arm: str
    split: Split
    attempt: int
    trials: list[Cited]
    is_void: bool
    """More of its planned trials were ungradable than is tolerated."""

    @property
    def ungradable(self) -> list[Cited]:
        return [each for each in self.trials if each.outcome == "ungradable"]

    def missing(self, repetitions: int) -> Iterator[tuple[Case, int]]:
        """Each case and repetition that has no trial yet."""
        made: dict[str, list[int]] = {}
        for trial in self.trials:
            made.setdefault(trial.case_id, []).append(trial.repetition)
        for case in self.split.cases:
            numbers = made.get(case.case_id, [])
            unused = [number for number in range(1, repetitions + 1) if number not in numbers]
            # Trials that are not numbered all count as repetition 1.
            yield from ((case, number) for number in unused[: repetitions - len(numbers)])


@attrs.frozen
class Runs:
    runs: list[Run]
    voided: list[Run]
    """Attempts that a rerun has replaced."""
    surplus: list[Cited]
    """Trials of a registered arm for which the plan has no place."""


def lay_out(registration: Registration, trials: Sequence[Cited]) -> Runs:
    protocol = registration.protocol
    standing = [each for each in trials if each.arm and not each.retracted]
    places: dict[tuple[str | None, str, int], list[Cited]] = {}
    for trial in standing:
        if not trial.retry and trial.repetition <= protocol.repetitions:
            places.setdefault((trial.arm, trial.case_id, trial.attempt), []).append(trial)

    def attempt(arm: str, split: Split, number: int) -> Run:
        placed = [
            trial
            for case in split.cases
            for trial in places.get((arm, case.case_id, number), [])[: protocol.repetitions]
        ]
        tolerated = Fraction(str(protocol.max_ungradable)) * len(split.cases) * protocol.repetitions
        is_void = sum(each.outcome == "ungradable" for each in placed) > tolerated
        return Run(arm, split, number, placed, is_void)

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
    return Runs(runs, voided, [each for each in standing if each.id not in placed])
