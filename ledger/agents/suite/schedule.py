"""Which trials a run holds, in which order, and which of them the store has already."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import fsum
from typing import Any, Protocol

import attrs

from ledger.agents.suite.inputs import Inputs
from ledger.agents.suite.settings import Candidate, Settings
from ledger.errors import InputError, shown, suggestion
from ledger.query.reader import Reader
from ledger.query.runs import run_trials
from ledger.records.canonical import Record, canonical_bytes, digest
from ledger.records.trial import clean_fields, key_bytes
from ledger.rules.select.current import Cascade

_KEY_FIELDS = ("case_id", "model", "cli_version", "policy_version", "params", "prompt", "part")


@attrs.frozen(kw_only=True)
class Subject:
    """A candidate, a cascade of several, or either as an arm of a registration."""

    name: str
    stages: Sequence[Candidate]
    escalate_if: Sequence[str] = ()
    prompt_text: str
    fields: Mapping[str, Any]
    """What its trials share."""


@attrs.define(kw_only=True)
class PlannedTrial:
    """One trial of a schedule. Tries that say nothing about the subject may come before it."""

    subject: Subject
    case: str
    repetition: int
    fields: Record
    attempt: int = 1
    retry: int = 0
    """The number of its next try."""
    last: Record | None = None
    """Its newest stored try, with its `id`."""

    @property
    def is_settled(self) -> bool:
        return self.last is not None and self.last.get("labels", {}).get("next") != "retry"

    def numbered(self) -> Record:
        attempt = {"attempt": self.attempt} if self.attempt > 1 else {}
        return self.fields | attempt | {"retry": self.retry}


class Schedule(Protocol):
    name: str
    """No two processes may work on schedules of one name."""
    subjects: Sequence[Subject]
    trials: list[PlannedTrial]
    may_retry: bool

    def refresh(self) -> None:
        """Bring the planned trials up to date with the store."""

    def objection(self, planned: PlannedTrial) -> str | None:
        """Why the run must stop before this trial."""


def subjects(settings: Settings, inputs: Inputs, only: Sequence[str] = ()) -> list[Subject]:
    shared = {"cli_version": inputs.cli_version, "prompt": inputs.prompt_id}
    candidates = {each.name: each for each in settings.candidate}

    def subject(name: str, params: Mapping[str, str], cascade: Cascade | None = None) -> Subject:
        return Subject(
            name=name,
            stages=[candidates[each] for each in (cascade.stages if cascade else [name])],
            escalate_if=cascade.escalate_if if cascade else (),
            prompt_text=inputs.prompt_text,
            fields=shared | {"model": name, "params": params},
        )

    found = [subject(name, each.params or {}) for name, each in candidates.items()]
    found += [subject(each.title, _cascade_params(each), each) for each in settings.cascade]
    names = [each.name for each in found]
    for name in only:
        if name not in names:
            raise InputError(f"the suite has no candidate {shown(name)}{suggestion(name, names)}")
    return [each for each in found if each.name in only or not only]


def plan_trial(
    subject: Subject, inputs: Inputs, case: str, repetition: int, run_id: str
) -> PlannedTrial:
    cited = {"fixture": inputs.fixture_ids[case], "harness": inputs.harness_id}
    # A trial's key leaves these out, and a trial from before they changed must not pass for done.
    part = digest(canonical_bytes([cited, [each.model for each in subject.stages]]))[:16]
    place = {"case_id": case, "run_id": run_id, "part": part, "repetition": repetition}
    fields = clean_fields({**subject.fields, **cited, **place})
    return PlannedTrial(subject=subject, case=case, repetition=repetition, fields=fields)


class GridSchedule:
    """Every subject on every fixture, in every repetition."""

    may_retry = True

    def __init__(
        self,
        reader: Reader,
        inputs: Inputs,
        offered: Sequence[Subject],
        run_id: str,
        settings: Settings,
    ) -> None:
        self._reader, self.name, self.subjects = reader, run_id, offered
        rounds = list(product(range(1, settings.repetitions + 1), inputs.fixtures))
        if settings.order == "by-candidate":
            places = list(product(offered, rounds))
        else:
            # They take turns to lead. Whoever ends a round begins the next, which spares a load.
            places = [
                (offered[(place - turn) % len(offered)], round_)
                for turn, round_ in enumerate(rounds)
                for place in range(len(offered))
            ]
        self.trials = [
            plan_trial(subject, inputs, case, repetition, run_id)
            for subject, (repetition, case) in places
        ]

    def refresh(self) -> None:
        by_key = {_key(each.fields): each for each in self.trials}
        for trial, is_retracted in run_trials(self._reader, self.name):
            found, attempt = by_key.get(_key(trial)), trial.get("attempt", 1)
            if not found or attempt < found.attempt:
                continue
            if is_retracted:
                # The same key again could be the same trial, and so retracted too.
                found.attempt, found.retry, found.last = attempt + 1, 0, None
            else:
                found.attempt, found.retry, found.last = attempt, trial.get("retry", 0) + 1, trial

    def objection(self, planned: PlannedTrial) -> str | None:
        return None


def cost_so_far(reader: Reader, run_id: str) -> float:
    """What a run has cost, with its retracted trials, which were paid for too."""
    return fsum(trial.get("cost_usd", 0) for trial, _ in run_trials(reader, run_id))


def _cascade_params(cascade: Cascade) -> dict[str, str]:
    """The params that split a cascade's series when it is redefined."""
    return {"stages": " -> ".join(cascade.stages), "escalate_if": " or ".join(cascade.escalate_if)}


def _key(trial: Record) -> bytes:
    return key_bytes({name: trial[name] for name in (*_KEY_FIELDS, "repetition") if name in trial})
