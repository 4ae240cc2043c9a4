"""The loop: run each planned trial that the store lacks, and make it durable before the next."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from ledger import progress
from ledger.agents.harness.sandbox import Sandbox, choose_isolation
from ledger.agents.suite.budget import Spending
from ledger.agents.suite.fixture_runner import FixtureRunner, TrialResult
from ledger.agents.suite.inputs import Inputs
from ledger.agents.suite.model_memory import ModelMemory, TooLargeError
from ledger.agents.suite.registered import RegisteredSchedule
from ledger.agents.suite.schedule import GridSchedule, PlannedTrial, Schedule, cost_so_far, subjects
from ledger.agents.suite.settings import Suite
from ledger.agents.suite.trial import run_trial
from ledger.errors import InputError
from ledger.ingest.additions import Additions
from ledger.ingest.appender import Appender
from ledger.ingest.provenance import merge_fields
from ledger.process.command import require_posix
from ledger.query.reader import Reader
from ledger.records.canonical import Record, digest, new_record
from ledger.records.values import clean_message, clean_name
from ledger.storage.files import writing

Row = dict[str, Any]


@attrs.frozen(kw_only=True)
class SuiteRun:
    """What `run` did, or with `plan` would do."""

    run_id: str
    isolation: str
    complete: bool
    """Every planned trial is stored, but for those of excluded candidates."""
    appended: int
    stopped: str | None
    """Why it ended early."""
    excluded: dict[str, str]
    trials: list[Row]
    """Every planned trial in order, with its `state`: `stored`, `pending` or `excluded`."""


class SuiteRunner:
    """Making one checks all that can be checked, and writes nothing."""

    def __init__(
        self,
        reader: Reader,
        suite: Suite,
        *,
        run_id: str | None,
        candidates: Sequence[str],
        registration: str | None,
    ) -> None:
        if os.name != "posix":
            raise InputError("running agents needs Linux, macOS or another POSIX system")
        self._reader, self._suite, self._settings = reader, suite, suite.settings
        self._appender = Appender(reader)
        self._run_id = clean_name(run_id or "") or self._settings.name
        self._isolation = choose_isolation(self._settings.isolation)
        self._inputs = inputs = Inputs(reader, suite)
        for fixture in inputs.fixtures.values():
            fixture.check_programs()
        offered = subjects(self._settings, inputs, candidates)
        self._schedule: Schedule
        if registration:
            self._schedule = RegisteredSchedule(reader, inputs, offered, self._run_id, registration)
        else:
            self._schedule = GridSchedule(reader, inputs, offered, self._run_id, self._settings)
        running = {each.name: each for one in self._schedule.subjects for each in one.stages}
        for candidate in running.values():
            candidate.as_model(self._settings.limits)  # refuses a missing API key
        self._memory = ModelMemory(self._settings, list(running.values()))

    def plan(self) -> SuiteRun:
        self._schedule.refresh()
        return self._result(0, None)

    def execute(self, max_trials: int | None, on_trial: Callable[[Row], object] | None) -> SuiteRun:
        with self._exclusive_lock(), tempfile.TemporaryDirectory(prefix="ledger-run-") as folder:
            self._inputs.store()
            scratch, stopped = Path(folder).resolve(), None
            spent = cost_so_far(self._reader, self._run_id)
            spending = Spending(budget=self._settings.budget, cost_usd=spent, max_trials=max_trials)
            runner = self._fixture_runner(scratch)
            try:
                for planned in self._pending():
                    if stopped := spending.exhausted() or self._schedule.objection(planned):
                        break
                    if planned.retry and spending.trials:
                        time.sleep(self._settings.rejection.wait_s * 2 ** min(planned.retry - 1, 6))
                    with suppress(TooLargeError):
                        fixture = self._inputs.frozen(planned.case, scratch)
                        result = run_trial(runner, self._memory, planned.subject, fixture)
                        stopped = self._lasting_fault(planned, result)
                        self._store(planned, result, stops_run=bool(stopped))
                        spending.add(planned)
                        if on_trial:
                            on_trial(self._row(planned))
                    if stopped:
                        break
            finally:
                self._memory.unload()
            self._record_exclusions()
        return self._result(spending.trials, stopped)

    def _pending(self) -> Iterator[PlannedTrial]:
        """The trials to run. One comes again for as long as it is to be retried."""
        schedule = self._schedule
        schedule.refresh()
        while "pending" in map(self._state, schedule.trials):
            for done, planned in enumerate(schedule.trials):
                while self._state(planned) == "pending":
                    progress.report("Running trials", done, len(schedule.trials))
                    yield planned
            schedule.refresh()

    def _lasting_fault(self, planned: PlannedTrial, result: TrialResult) -> str | None:
        if not result.fault or result.fault.action(self._settings.rejection) != "stop":
            return None
        reason = clean_message(result.fault.reason.rstrip("."))
        return f"every trial of {planned.subject.name} would end alike, since {reason}"

    def _store(self, planned: PlannedTrial, result: TrialResult, *, stops_run: bool) -> None:
        labels = {"suite": self._settings.name, "isolation": self._isolation}
        rejection = self._settings.rejection
        has_tries = self._schedule.may_retry and planned.retry + 1 < rejection.tries
        if has_tries and result.fault and result.fault.action(rejection) == "retry":
            labels["next"] = "retry"
        if stops_run and self._schedule.may_retry:  # It runs again once the cause is mended.
            labels["next"] = "retry"
        additions = Additions()
        artifacts = {name: additions.blob(content) for name, content in result.blobs.items()}
        redacted = additions.redacted(self._reader)
        self._reader.store.append(additions.land_blobs(self._reader))
        kept = {name: blob for name, blob in artifacts.items() if blob not in redacted}
        trial = merge_fields(result.fields, {"labels": labels, "artifacts": kept})
        trial = merge_fields(trial, planned.numbered())
        trial_id = self._appender.append(trial)
        planned.last, planned.retry = trial | {"id": trial_id}, planned.retry + 1

    def _fixture_runner(self, scratch: Path) -> FixtureRunner:
        fixtures = [each.folder for each in self._inputs.fixtures.values()]
        hidden = [self._reader.store.layout.root, scratch, *fixtures]
        sandbox = partial(Sandbox, isolation=self._isolation, hidden=hidden)
        readable = [self._suite.located(each) for each in self._settings.harness.readable]
        return FixtureRunner(
            settings=self._settings,
            adapter=self._inputs.adapter,
            agents_sandbox=partial(sandbox, readable=readable),
            oracles_sandbox=sandbox,
        )

    @contextmanager
    def _exclusive_lock(self) -> Iterator[None]:
        """Two processes on one run would each run every trial. A kill frees the lock."""
        require_posix()
        import fcntl

        self._reader.store.ensure()
        layout = self._reader.store.layout
        with writing(layout.root):
            (folder := layout.cache / "runs").mkdir(parents=True, exist_ok=True)
            lock = (folder / digest(self._schedule.name.encode())).open("w")
        with lock:
            try:
                if sys.platform != "win32":
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"the run {self._run_id} is going on in another process") from None
            yield

    def _record_exclusions(self) -> None:
        additions = Additions()
        for name, reason in self._memory.excluded.items():
            about = {"run_id": self._run_id, "harness": self._inputs.harness_id}
            additions.record(new_record("exclusion", model=name, reason=reason, **about))
        self._reader.store.append(additions.land_blobs(self._reader))

    def _state(self, planned: PlannedTrial) -> str:
        if planned.is_settled:
            return "stored"
        is_out = any(each.name in self._memory.excluded for each in planned.subject.stages)
        return "excluded" if is_out else "pending"

    def _row(self, planned: PlannedTrial) -> Row:
        last: Record = planned.last or {}
        result = ("outcome", "failure_class", "message", "duration_s", "id")
        return {
            "candidate": planned.subject.name,
            "case_id": planned.case,
            "repetition": planned.repetition,
            "state": self._state(planned),
            **{name: last.get(name) for name in result},
            "violations": last.get("violations", []),
        }

    def _result(self, appended: int, stopped: str | None) -> SuiteRun:
        rows = [self._row(planned) for planned in self._schedule.trials]
        return SuiteRun(
            run_id=self._run_id,
            isolation=self._isolation,
            complete=all(row["state"] != "pending" for row in rows),
            appended=appended,
            stopped=stopped,
            excluded=self._memory.excluded,
            trials=rows,
        )
