"""Keep a sample of Inspect under the plan that it was first stored with.

The plan is part of a trial's key. A retry copies finished samples into a log whose prompts may have
been edited since, and the first release stored no plan at all. Either would count a sample twice.
"""

from collections import defaultdict
from collections.abc import Callable

from ledger.errors import warn
from ledger.formats.inspect_ai import EVAL_FORMAT, JSON_FORMAT
from ledger.ingest.duplicates import key_of
from ledger.ingest.rows import Reading
from ledger.query.reader import Reader
from ledger.query.runs import trials_in_runs
from ledger.records.canonical import Record

Amend = Callable[[Record], None]
_Sample = tuple[object, ...]


class InspectPlans:
    def __init__(self, reader: Reader, replaced: set[bytes] | None) -> None:
        """With `replaced`, the log's plan wins, and the keys under another are added to it."""
        self._reader, self._replaced = reader, replaced
        self._by_task: dict[object, str | None] = {}
        self._stored: dict[str, dict[_Sample, list[Record]]] = {}
        self._warned: set[object] = set()

    def before(self, amend: Amend | None, reading: Reading) -> Amend | None:
        """`amend`, after settling the plan if the file is Inspect's."""
        if reading.format not in (EVAL_FORMAT.name, JSON_FORMAT.name):
            return amend

        def settle_and_amend(row: Record) -> None:
            self._settle(row, reading.fields.get("run_id"))
            if amend:
                amend(row)

        return settle_and_amend

    def _settle(self, row: Record, given_run: str | None) -> None:
        """Set `params.plan` in a row whose `run_id` is still its task's id."""
        task, own = row["run_id"], row["params"]["plan"]
        if task is None:
            return
        in_run = self._in_run(given_run or str(task))
        copies = in_run.get(_sample(row), [])
        if self._replaced is not None:
            plan = self._by_task.get(task, own)
            self._replaced.update(key_of(each) for each in copies if _plan(each) != plan)
        elif copies:
            self._by_task[task] = _plan(copies[0])
        elif in_run and not given_run:
            self._by_task.setdefault(task, _plan(next(iter(in_run.values()))[0]))
        row["params"] = row["params"] | {"plan": self._by_task.setdefault(task, own)}
        if row["params"]["plan"] != own and task not in self._warned:
            self._warned.add(task)
            warn(
                f"the Inspect task {task} came before with another params.plan or none, and keeps"
                " that; to change it, import all its logs with --replace"
            )

    def _in_run(self, run_id: str) -> dict[_Sample, list[Record]]:
        """The stored trials of each sample, those that count first."""
        if run_id not in self._stored:
            self._stored[run_id] = defaultdict(list)
            if self._reader.store.may_hold("run_id", [run_id]):
                found = trials_in_runs(self._reader.session(quiet=True), [run_id])
                for _, trial, _ in sorted(found, key=lambda each: each[2]):
                    self._stored[run_id][_sample(trial)].append(trial)
        return self._stored[run_id]


def _sample(trial: Record) -> _Sample:
    return trial["case_id"], trial.get("part"), trial.get("repetition") or 1


def _plan(trial: Record) -> str | None:
    plan: str | None = trial.get("params", {}).get("plan")
    return plan
