"""Choose the decisions that the page shows, and tell which of them are the last word."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import attrs

from ledger.decisions.decision import Decision, Staleness, from_record
from ledger.decisions.retracted_text import RetractedText
from ledger.errors import InputError, counted, warn
from ledger.query import lookup
from ledger.query.main_branch import main_branches
from ledger.query.selection import check_limit, glob_matcher
from ledger.query.session import Session
from ledger.query.timelines import RunOrigin, run_origins
from ledger.records.canonical import Record
from ledger.records.spelling import short_id
from ledger.records.times import parse_time

# After this long without a decision, a leg or a gate is taken to be retired.
_RETIRED_AFTER = timedelta(days=14)


class Judged(NamedTuple):
    """What a gate's decision is about."""

    gate: str
    """Its name and its choice of trials, which outlast other changes of its policy."""
    runs: tuple[str, ...]
    leg: str
    branch: str
    commit: str
    began: datetime
    on_main: bool

    def answers(self, earlier: "Judged") -> bool:
        """A decision on a whole run speaks for each leg, and one on a leg only for that."""
        return (self.gate, self.branch) == (earlier.gate, earlier.branch) and (
            self.leg in ("", earlier.leg)
        )


@attrs.define
class Listed:
    decision: Decision
    record: Record
    judged: Judged | None = None
    is_last_word: bool = False
    reruns: int = 0
    """How many earlier decisions asked to run its cases again."""

    @property
    def is_off_main(self) -> bool:
        return self.judged is not None and not self.judged.on_main

    @property
    def place(self) -> str:
        """`main · run 41 · commit 0f0f0f0f0f · leg unit`, for a gate."""
        if not (judged := self.judged):
            return ""
        runs = judged.runs
        parts = [
            judged.branch,
            counted(len(runs), "file") if len(runs) > 1 else "",
            f"run {short_id(runs[0])}" if len(runs) == 1 else "",
            judged.commit and f"commit {judged.commit[:10]}",
            judged.leg and f"leg {judged.leg}",
            f"after {counted(self.reruns, 'rerun')}" if self.reruns else "",
        ]
        return " · ".join(filter(None, parts))


def choose(session: Session, limit: int | None) -> tuple[list[Listed], int]:
    """The newest decisions and main's last words, main first; and how many others there are."""
    check_limit(limit)
    stored = _without_settled_reruns(_read(session))
    _mark_last_words(stored)
    chosen = [
        each
        for age, each in enumerate(stored)
        if not limit or age < limit or (each.is_last_word and each.judged and each.judged.on_main)
    ]
    staleness, retracted = Staleness(session), RetractedText(session)
    for each in chosen:
        shown = from_record(each.decision.id, retracted.withheld_from(each.record))
        each.decision = attrs.evolve(shown, stale=staleness.of(each.record))
    return sorted(chosen, key=lambda each: each.is_off_main), len(stored) - len(chosen)


def _read(session: Session) -> list[Listed]:
    """The decisions that are not retracted, newest first."""
    stored = []
    for decision_id, record in reversed(lookup.of_kind(session, "decision")):
        try:
            stored.append(Listed(from_record(decision_id, record), record))
        except InputError as error:
            warn(str(error))
    if gates := [each for each in stored if each.decision.rule == "gate"]:
        origins = run_origins(session, {run for each in gates for run in _runs(each.decision)})
        policies = lookup.records_by_id(session, {each.decision.policy for each in gates})
        is_main = glob_matcher(["", *main_branches(session)])
        for each in gates:
            settings = policies.get(each.decision.policy, {}).get("settings", {})
            known = [origins[run] for run in _runs(each.decision) if run in origins]
            each.judged = _judged(each.decision, settings, known, is_main)
    return stored


def _runs(decision: Decision) -> tuple[str, ...]:
    return tuple(decision.question.get("runs", ()))


def _judged(
    decision: Decision,
    settings: Record,
    origins: Sequence[RunOrigin],
    is_main: Callable[[str], object],
) -> Judged:
    question, origin = decision.question, origins[0] if origins else None
    branch = (origin and origin.branch) or question.get("branch", "")
    began = origin.began if origin else parse_time(decision.decided_at).replace(tzinfo=None)
    return Judged(
        gate=repr([settings.get(name) for name in ("name", "case", "where")]),
        runs=_runs(decision),
        leg=question.get("leg", ""),
        branch=branch,
        commit=question.get("commit") or (origin and origin.commit) or "",
        began=began,
        on_main=bool(is_main(branch) or decision.figures.get("on_main")),
    )


def _without_settled_reruns(stored: Iterable[Listed]) -> list[Listed]:
    """A request to run cases again is only a step, once a later decision has judged that run."""
    kept, answers = [], dict[tuple[str, tuple[str, ...], str], Listed]()
    for each in stored:
        if judged := each.judged:
            run = judged.gate, judged.runs
            answer = answers.get((*run, judged.leg)) or answers.get((*run, ""))
            if answer and "rerun" in each.decision.figures:
                answer.reruns += 1
                continue
            answers[*run, judged.leg] = each
        kept.append(each)
    return kept


def _mark_last_words(stored: Sequence[Listed]) -> None:
    """The newest answer to each question. A gate's is that on its branch's newest run."""
    asked = set()
    for each in stored:
        question = each.decision.rule, each.decision.policy, repr(each.decision.question)
        each.is_last_word = each.judged is None and question not in asked
        asked.add(question)
    gates = [(each.judged, each) for each in stored if each.judged]
    newer: dict[str, list[Judged]] = {}
    for judged, each in sorted(gates, key=lambda gate: gate[0].began, reverse=True):
        standing = newer.setdefault(judged.branch, [])
        is_retired = bool(standing) and standing[0].began - judged.began > _RETIRED_AFTER
        if not is_retired and not any(later.answers(judged) for later in standing):
            each.is_last_word = True
            standing.append(judged)
