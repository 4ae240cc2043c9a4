"""Start the runner, and store what it reports as one round of this job's leg."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import attrs

from ledger.ci import endings, reports
from ledger.ci.runners import rerun_command
from ledger.errors import InputError, warn
from ledger.ingest.files import FreshFiles, ImportSettings, import_files
from ledger.ingest.provenance import merge_fields
from ledger.ingest.staging import Appender
from ledger.process.command import CommandNotStartedError, Finished, Sink, run_process
from ledger.query.reader import Reader
from ledger.query.runs import run_trials
from ledger.records.canonical import Record
from ledger.records.trial import SUBJECT
from ledger.records.values import clean_name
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


class Rounds:
    def __init__(
        self, reader: Reader, runner: Runner, settings: ImportSettings, scratch: Path
    ) -> None:
        """`settings.fields` name the run, the attempt and the leg."""
        self._reader, self._runner, self._settings = reader, runner, settings
        self._scratch = scratch
        # Before anything runs, while the tree is as it was checked out.
        self._stamper = Stamper.here(reader, Path.cwd())
        self._part = str(settings.fields.get("part", "")) + os.urandom(16).hex()
        self.number = 1
        self.reports: list[Path] = []
        """The result files of the last round."""
        self.suspected_fault: str | None = None
        """What else seemed wrong with the last whole round, beside its failed cases."""

    def run_first(self) -> Finished:
        return self._run(self._runner.command, None, {})

    def run_again(self, number: int, cases: Collection[str], whole: bool, seconds: float) -> None:
        """Uses up the round, whatever the runner does."""
        self.number = number
        earlier = leg_trials(self._reader, self._settings.fields)
        wanted = _first_trials(earlier, cases)
        command = None
        if not whole:
            runner = self._runner
            command = rerun_command(runner.command, wanted, runner.template, self._scratch)
        tries = _tries(each for each in earlier if self._is_ours(each))
        try:
            self._run(command or self._runner.command, seconds, tries)
        except CommandNotStartedError as error:
            warn(f"round {number} did not run: {error}")
        reported = {trial["case_id"] for trial in self._trials_of_round()}
        self._append(
            {name: trial[name] for name in _KEPT_BY_A_SKIP if name in trial}
            | {"outcome": "skipped", "message": "The rerun did not report it."}
            | {"part": f"{self._part}:skipped:{number}:{place}"}
            for place, trial in enumerate(wanted)
            if trial["case_id"] not in reported
        )

    def record_failure(self, message: str) -> None:
        """A violation blocks at once: no rerun, quarantine or red main excuses it."""
        failure = {"case_id": RUNNER, "outcome": "failed", "violations": ["clean_exit"]}
        self._append([failure | {"message": message, "part": f"{self._part}:{self.number}"}])
        self.suspected_fault = None

    def _run(self, command: Sequence[str], seconds: float | None, tries: "_Tries") -> Finished:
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
        lack = self._import(before, tries)
        # A few cases alone trip any coverage floor, so only a whole round's ending counts.
        if command == runner.command:
            self._read_ending(finished, lack)
        elif lack:
            warn(f"round {self.number} left {lack}")
        return finished

    def _import(self, before: reports.Listing, tries: "_Tries") -> str | None:
        """Gives what is lacking, if no case was reported."""
        places = self._runner.results
        after = reports.listing(places, self._scratch)
        if not (fresh := reports.written(before, after)):
            stale = ", only what lay there before it ran" if after else ""
            return f"no report at {', '.join(places)}{stale}"
        settings = attrs.evolve(
            self._settings,
            fields=self._fields(),
            fresh=FreshFiles(fresh, self._stamper, _Numbering(self._part, tries)),
        )
        filled = [each for each in places if reports.listing([each], self._scratch)]
        try:
            imported = import_files(self._reader, filled, settings)
        except InputError as error:
            return f"no report that can be read: {error}"
        self.reports = reports.holding(fresh, [each["file"] for each in imported.files])
        return None if imported.appended else "a report that holds no case"

    def _read_ending(self, finished: Finished, lack: str | None) -> None:
        ending = f"it {endings.how_it_ended(finished)}"
        if lack:
            if self.number == 1 or finished.exit_code != 0:
                self.record_failure(f"{ending} and left {lack}")
        elif finished.exit_code == 0:
            self.suspected_fault = None
        elif endings.has_failed_case(self._trials_of_round()):
            self.suspected_fault = endings.other_fault(finished)
        else:
            self.record_failure(endings.other_fault(finished) or f"{ending}, though no case failed")

    def _fields(self) -> Record:
        fields = {name: value for name, value in self._settings.fields.items() if name != "part"}
        if self.number == 1:
            return fields
        return merge_fields(fields, {"labels": {"round": str(self.number)}})

    def _append(self, trials: Iterable[Record]) -> None:
        if whole := [merge_fields(trial, self._fields()) for trial in trials]:
            Appender(self._reader).extend(whole)

    def _is_ours(self, trial: Record) -> bool:
        return str(trial.get("part", "")).startswith(self._part)

    def _trials_of_round(self) -> list[Record]:
        trials = leg_trials(self._reader, self._settings.fields)
        return [each for each in trials if self._is_ours(each) and _round(each) == self.number]


_Tries = dict[tuple[str | None, int], int]
"""How many tries each case and repetition has had."""


class _Numbering:
    """Gives each row a key of its own, so that no execution is taken for another's duplicate."""

    def __init__(self, part: str, tries: _Tries) -> None:
        self._part, self._tries = part, tries
        self._seen: Counter[str] = Counter()

    def __call__(self, row: Record) -> None:
        case_id, repetition, retry = row.get("case_id"), row.get("repetition"), row.get("retry")
        repetition, retry = repetition or 1, retry or 0
        if not (isinstance(case_id, str) and type(repetition) is type(retry) is int):
            return  # the import says what is wrong with it
        if self._tries and (earlier := self._tries.get((clean_name(case_id), repetition))):
            row["retry"] = earlier + retry
        key = repr([case_id, repetition, retry, *map(row.get, ("part", *SUBJECT))])
        self._seen[key] += 1
        copy = self._seen[key] if self._seen[key] > 1 else None
        row["part"] = ":".join(str(each) for each in (self._part, row.get("part"), copy) if each)


def leg_trials(reader: Reader, fields: Record) -> list[Record]:
    """The stored trials of the run and leg that these fields name."""
    leg = fields.get("labels", {}).get("leg")
    return [
        trial
        for trial, is_retracted in run_trials(reader, fields["run_id"])
        if not is_retracted and trial.get("labels", {}).get("leg") == leg
    ]


def _round(trial: Record) -> int:
    number = trial.get("labels", {}).get("round", "")
    return int(number) if number.isdecimal() else 1


def _first_trials(trials: list[Record], cases: Collection[str]) -> list[Record]:
    """Each case's trials in its first round. Without `cases`, those of every case."""
    wanted = set(cases)
    chosen = [each for each in trials if each["case_id"] in wanted or not wanted]
    places = [(-each.get("attempt", 1), _round(each)) for each in chosen]
    firsts: dict[str, tuple[int, int]] = {}
    for trial, place in zip(chosen, places, strict=True):
        firsts[trial["case_id"]] = min(place, firsts.get(trial["case_id"], place))
    return [
        trial
        for trial, place in zip(chosen, places, strict=True)
        if place == firsts[trial["case_id"]] and trial["case_id"] != RUNNER
    ]


def _tries(trials: Iterable[Record]) -> _Tries:
    tries: _Tries = {}
    for trial in trials:
        key = trial["case_id"], trial.get("repetition", 1)
        tries[key] = max(tries.get(key, 0), trial.get("retry", 0) + 1)
    return tries
