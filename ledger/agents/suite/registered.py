"""The schedule that a registration fixes. The suite says how to run what it names."""

import os
from collections.abc import Sequence

import attrs

from ledger.agents.harness.command import Command
from ledger.agents.suite.inputs import Inputs
from ledger.agents.suite.schedule import PlannedTrial, Subject, plan_trial
from ledger.errors import InputError, shown, warn
from ledger.experiments import evaluations as experiment
from ledger.experiments.protocol import Arm
from ledger.experiments.registration import find_registration
from ledger.ingest.provenance import merge_fields
from ledger.query import lookup
from ledger.query.reader import Reader


class RegisteredSchedule:
    """An arm on another harness or model is left to the suite that has it."""

    may_retry = False

    def __init__(
        self, reader: Reader, inputs: Inputs, offered: Sequence[Subject], run_id: str, given: str
    ) -> None:
        self._reader, self._inputs, self._run_id = reader, inputs, run_id
        self._registration = registration = find_registration(reader.whole_session(), given)
        self.name = registration.id
        self.trials: list[PlannedTrial] = []
        self._arms: dict[str, Subject] = {}
        obstacles = []
        for name, arm in registration.protocol.arms.items():
            if obstacle := self._obstacle(arm, offered):
                obstacles.append(f"the arm {name} {obstacle}")
            else:
                self._arms[name] = self._subject(name, arm, offered)
        if not self._arms:
            raise InputError("\n".join(obstacles))
        for obstacle in obstacles:
            warn(f"{obstacle}, so it is not run")
        self.subjects: Sequence[Subject] = list(self._arms.values())
        self._check_cases()
        self._check_difference()

    def refresh(self) -> None:
        """A run that its ungradable trials have voided brings more trials, for its rerun."""
        self.trials = [each for each in self.trials if each.is_settled]
        for each in experiment.evaluations(self._reader.whole_session(), self._registration.id):
            if subject := self._arms.get(each.arm):
                made = plan_trial(
                    subject, self._inputs, each.case_id, each.repetition, self._run_id
                )
                # The registration knows what is done, so the key need only be new.
                part = {"part": os.urandom(16).hex()}
                made.fields = merge_fields(made.fields, each.trial_fields() | part)
                self.trials.append(made)

    def objection(self, planned: PlannedTrial) -> str | None:
        session = self._reader.whole_session()
        return experiment.budget(session, self._registration.id, planned.subject.name).reason

    def _obstacle(self, arm: Arm, offered: Sequence[Subject]) -> str | None:
        ours = {"harness": self._inputs.harness_id, "cli_version": self._inputs.cli_version}
        for field, value in ours.items():
            if (wanted := getattr(arm, field)) not in (None, value):
                return f"has the {field} {wanted[:16]}, and this suite has {value[:16]}"
        if arm.model is None and len(offered) > 1:
            return "names no model, and this suite has several; choose one with --candidate"
        if arm.model not in (None, *(each.name for each in offered)):
            return f"has the model {shown(arm.model)}, which is none of the candidates"
        return None

    def _subject(self, name: str, arm: Arm, offered: Sequence[Subject]) -> Subject:
        base = next(each for each in offered if arm.model in (None, each.name))
        fields = merge_fields(base.fields, arm.fields())
        stated = {*fields, "harness", *(f"params.{key}" for key in fields["params"])}
        if loose := stated.intersection(self._registration.protocol.fixed_fields) - {*arm.flat()}:
            raise InputError(
                f"the arm {name} has no {min(loose)}, and a trial of this suite would; register"
                " it for both arms"
            )
        text = self._prompt(arm.prompt) if arm.prompt else base.prompt_text
        return attrs.evolve(base, name=name, prompt_text=text, fields=fields)

    def _prompt(self, prompt_id: str) -> str:
        record = lookup.find(self._reader.whole_session(), prompt_id).record
        files = [each.get("blob") for each in record.get("files", {}).values()]
        found = [blob for blob in (record.get("text"), *files) if blob]
        if len(found) != 1:
            raise InputError(f"the prompt {prompt_id[:12]} is not a single text or file")
        return b"".join(self._reader.store.blobs.read(found[0])).decode("utf-8-sig", "replace")

    def _check_cases(self) -> None:
        ours = self._inputs.fixture_ids
        for case in self._registration.cases:
            if case.case_id not in ours:
                raise InputError(f"the suite has no fixture for the case {shown(case.case_id)}")
            if case.fixture not in (None, ours[case.case_id]):
                raise InputError(f"the fixture {shown(case.case_id)} is not as it was sealed")

    def _check_difference(self) -> None:
        """Refuse arms that would run alike: their trials would name a difference never made."""
        reads_params = isinstance(self._inputs.adapter, Command)
        runs = [
            (each.fields["model"], each.prompt_text, each.fields["params"] if reads_params else {})
            for each in self.subjects
        ]
        if len(runs) > 1 and runs[0] == runs[1]:
            raise InputError(
                "both arms would run alike: `run` can vary the model, the prompt, the harness, and"
                " the params of a command"
            )
