"""The stored trials of a job's leg, and the numbering of its next ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ledger.formats.common.reports import RUN
from ledger.query.reader import Reader
from ledger.query.runs import run_trials
from ledger.records.canonical import Record
from ledger.records.trial import SUBJECT
from ledger.records.values import clean_name
from ledger.rules.gate.asking import RUNNER


def of_leg(reader: Reader, fields: Mapping[str, Any]) -> list[Record]:
    """The trials of the run and leg that these fields name, in every attempt."""
    leg = fields.get("labels", {}).get("leg")
    return [
        trial
        for trial, is_retracted in run_trials(reader, fields["run_id"])
        if not is_retracted and trial.get("labels", {}).get("leg") == leg
    ]


def round_of(trial: Record) -> int:
    number = trial.get("labels", {}).get("round", "")
    return int(number) if number.isdecimal() else 1


def first_of_each(trials: list[Record], cases: Collection[str]) -> list[Record]:
    """Each case's trials in the first round of its newest attempt. No `cases` means all."""
    wanted = set(cases) or {each["case_id"] for each in trials} - {RUNNER}

    def place(trial: Record) -> tuple[int, int]:
        return -trial.get("attempt", 1), round_of(trial)

    chosen = sorted((each for each in trials if each["case_id"] in wanted), key=place)
    firsts = {each["case_id"]: place(each) for each in reversed(chosen)}
    return [each for each in chosen if place(each) == firsts[each["case_id"]]]


def has_failed_case(trials: Iterable[Record]) -> bool:
    """Whether some case's last try failed. One that the runner's own retry passed did not."""
    of_cases = (trial for trial in trials if not _is_of_run(trial))
    by_retry = sorted(of_cases, key=lambda trial: trial.get("retry", 0))
    last_tries = {_seat(trial): trial["outcome"] for trial in by_retry}
    return not {"failed", "ungradable"}.isdisjoint(last_tries.values())


def failure_of_run(trials: Iterable[Record]) -> str | None:
    """What the report itself says went wrong outside every case."""
    for trial in trials:
        if _is_of_run(trial) and trial["outcome"] == "failed":
            return str(trial.get("message") or "its report says that the run failed")
    return None


def _is_of_run(trial: Record) -> bool:
    """`--name-by report` puts the file's name first."""
    return bool(trial["case_id"].rpartition("::")[2] == RUN)


class Numbering:
    """Gives each row of a round a key of its own, so that none is dropped as a duplicate."""

    def __init__(self, part: str, earlier: Iterable[Record]) -> None:
        """Retries count on from the `earlier` trials. Every row's `part` starts with `part`."""
        self._part = part
        self._seen: Counter[tuple[str, int]] = Counter()
        self._tries: Counter[tuple[str | None, int]] = Counter()
        for trial in earlier:
            key = trial["case_id"], trial.get("repetition", 1)
            self._tries[key] = max(self._tries[key], trial.get("retry", 0) + 1)

    def __call__(self, row: Record) -> None:
        case_id = row.get("case_id")
        repetition, retry = row.get("repetition") or 1, row.get("retry") or 0
        if not (isinstance(case_id, str) and type(repetition) is type(retry) is int):
            row["part"] = self._part
            return  # the import says what is wrong with it
        if self._tries and (earlier := self._tries[clean_name(case_id), repetition]):
            row["retry"] = earlier + retry
        key = _seat(row), retry
        self._seen[key] += 1
        copy = self._seen[key] if self._seen[key] > 1 else None
        row["part"] = ":".join(str(each) for each in (self._part, row.get("part"), copy) if each)


def _seat(trial: Record) -> str:
    """What a trial shares with its retries."""
    return repr([trial.get("repetition") or 1, *map(trial.get, ("case_id", "part", *SUBJECT))])
