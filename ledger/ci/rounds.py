"""Start the runner, and store what it reports as one round of this job's leg."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import attrs

from ledger.ci import endings, reports, trials
from ledger.ci.runners import rerun_command
from ledger.errors import InputError, counted, warn
from ledger.ingest.appender import Appender
from ledger.ingest.files import FreshFiles, ImportSettings, import_files
from ledger.ingest.provenance import merge_fields
from ledger.process.command import CommandNotStartedError, Finished, Sink, run_process
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.trial import SUBJECT
from ledger.rules.gate.asking import RUNNER
from ledger.series.stamping import Stamper

_KEPT_BY_A_SKIP = ("case_id", *SUBJECT, "series_identity", "series_fingerprint", "labels")


@attrs.frozen(kw_only=True)
class Runner:
    command: Sequence[str]
    results: Sequence[str]
    template: str | None
    on_stdout: Sink | None
    on_stderr: Sink | None

    def announce(self, text: str) -> None:
        """Say what comes next, amid the command's own output."""
        if self.on_stderr:
            self.on_stderr(f"\nledger ci: {text}\n".encode())


class Rounds:
    def __init__(
        self, reader: Reader, runner: Runner, settings: ImportSettings, scratch: Path
    ) -> None:
        """`settings.fields` name the run, the attempt and the leg."""
        self._reader, self._runner, self._settings = reader, runner, settings
        self._scratch = scratch
        # Before anything runs, while the tree is as it was checked out.
        self._stamper = Stamper.here(reader, Path.cwd())
        self._part = f"{settings.fields.get('part', '')} {os.urandom(16).hex()}".lstrip()
        self._can_select = True
        self.number = 1
        self.reports: list[Path] = []
        """The result files of the last round."""
        self.suspected_fault: str | None = None
        """What else seemed wrong with the last whole round, beside its failed cases."""

    def run_first(self) -> Finished:
        return self._run(self._runner.command, None, [])

    def run_again(self, number: int, cases: Collection[str], whole: bool, seconds: float) -> None:
        """Uses up the round, whatever the runner does."""
        self.number = number
        runner, earlier = self._runner, trials.of_leg(self._reader, self._settings.fields)
        wanted = trials.first_of_each(earlier, cases)
        command = None
        if not whole and self._can_select:
            command = rerun_command(runner.command, wanted, runner.template, self._scratch)
        what = counted(len(cases), "case") if command else "the whole suite"
        runner.announce(f"round {number} runs {what} again")
        try:
            self._run(command or runner.command, seconds, list(filter(self._is_ours, earlier)))
        except CommandNotStartedError as error:
            warn(f"round {number} did not run: {error}")
        reported = {trial["case_id"] for trial in self._trials_of_round()}
        # Such as an id that `--strip` has changed. Selecting it again would waste more rounds.
        if command and not reported.issuperset(cases):
            self._can_select = False
        self._append(
            {name: trial[name] for name in _KEPT_BY_A_SKIP if name in trial}
            | {"outcome": "skipped", "message": "The rerun did not report it."}
            | {"part": f"{self._part}:skipped:{number}:{place}"}
            for place, trial in enumerate(wanted)
            if trial["case_id"] not in reported
        )

    def record_failure(self, message: str) -> None:
        """A violation blocks at once: no rerun, quarantine or red main excuses it."""
        warn(f"the runner failed: {message}")
        failure = {"case_id": RUNNER, "outcome": "failed", "violations": ["clean_exit"]}
        self._append([failure | {"message": message, "part": f"{self._part}:{self.number}"}])
        self.suspected_fault = None

    def _run(
        self, command: Sequence[str], seconds: float | None, earlier: list[Record]
    ) -> Finished:
        runner, self.reports = self._runner, []
        before = reports.listing(runner.results, self._scratch)
        finished = run_process(
            command,
            env=os.environ | {"LEDGER_ROUND": str(self.number)},
            timeout_s=seconds,
            on_stdout=runner.on_stdout,
            on_stderr=runner.on_stderr,
        )
        if finished.timed_out:
            return finished
        is_whole = command == runner.command
        lack = self._import(before, trials.Numbering(self._part, earlier), is_whole)
        # A few cases alone trip any coverage floor, so only a whole round's ending counts.
        if is_whole:
            self._read_ending(finished, lack)
        elif lack:
            warn(f"round {self.number} left {lack}")
        return finished

    def _import(
        self, before: reports.Listing, numbering: trials.Numbering, is_whole: bool
    ) -> str | None:
        """Gives what is lacking, unless every place has a new report and some case is in one."""
        found = {place: reports.listing([place], self._scratch) for place in self._runner.results}
        fresh = {place: reports.written(before, after) for place, after in found.items()}
        lack = None
        for place, paths in fresh.items():
            if not paths:
                stale = ", only what lay there before it ran" if found[place] else ""
                lack = f"no report at {place}{stale}"
        if not (paths := set[Path]().union(*fresh.values())):
            return lack
        files = FreshFiles(paths, self._stamper, numbering, is_selection=not is_whole)
        settings = attrs.evolve(self._settings, fields=self._fields(), fresh=files)
        try:
            imported = import_files(self._reader, [each for each in fresh if fresh[each]], settings)
        except InputError as error:
            return f"no report that can be read: {error}"
        self.reports = reports.holding(paths, [each["file"] for each in imported.files])
        return lack if imported.appended else "a report that holds no case"

    def _read_ending(self, finished: Finished, lack: str | None) -> None:
        ending = f"it {endings.how_it_ended(finished)}"
        if lack:
            if self.number == 1 or finished.exit_code != 0:
                self.record_failure(f"{ending} and left {lack}")
        elif finished.exit_code == 0:
            self.suspected_fault = None
        else:
            reported = self._trials_of_round()
            fault = endings.other_fault(finished) or trials.failure_of_run(reported)
            if trials.has_failed_case(reported):
                self.suspected_fault = fault
            else:
                self.record_failure(fault or f"{ending}, though no case failed")

    def _fields(self) -> Record:
        fields = {name: value for name, value in self._settings.fields.items() if name != "part"}
        if self.number == 1:
            return fields
        return merge_fields(fields, {"labels": {"round": str(self.number)}})

    def _append(self, rows: Iterable[Record]) -> None:
        if filled := [merge_fields(row, self._fields()) for row in rows]:
            Appender(self._reader).extend(filled)

    def _is_ours(self, trial: Record) -> bool:
        return str(trial.get("part", "")).startswith(self._part)

    def _trials_of_round(self) -> list[Record]:
        stored = trials.of_leg(self._reader, self._settings.fields)
        return [
            each for each in stored if self._is_ours(each) and trials.round_of(each) == self.number
        ]
