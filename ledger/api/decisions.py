"""Gating a run, choosing between subjects, and the decisions that were made."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import ledger
from ledger.api.base import Base, PathLike
from ledger.api.rows import Rows
from ledger.query.selection import Where


class DecisionMethods(Base):
    def gate(
        self,
        policy: PathLike | Mapping[str, Any] | None = None,
        *,
        run: str | None = None,
        leg: str | None = None,
        dry_run: bool = False,
        **settings: Any,
    ) -> "ledger.Decision":
        """Judge a run, by default the newest, against the main branch's history.

        `policy` is a TOML file or its settings. Any top-level key of one may be given here too,
        and then wins: `gate(branches=["trunk"])`. With `leg`, only that part of the run is judged.
        """
        from ledger.rules.gate.asking import gate, gate_policy

        return gate(self._reader, gate_policy(policy, **settings), run, leg, dry_run=dry_run)

    def quarantined(self) -> list[dict[str, Any]]:
        """Entries in force: `case_id`, `reason`, `owner`, `tracking`, `since`, `until`, `id`."""
        from ledger.rules.gate import quarantine

        return Rows([] if self._reader.is_empty() else quarantine.in_force(self._reader.session()))

    def quarantine(
        self,
        case: str,
        *,
        owner: str,
        reason: str,
        days: int | None = None,
        tracking: str | None = None,
        cause: str | None = None,
    ) -> str:
        """Keep a case's failures from blocking, by default for 56 days. Returns the entry's id."""
        from ledger.rules.gate import quarantine

        return quarantine.add(
            self._reader,
            case,
            owner=owner,
            reason=reason,
            days=days,
            tracking=tracking,
            cause=cause,
        )

    def release(self, case: str, *, reason: str) -> str:
        """Take a case out of quarantine. Its failures so far cannot put it back."""
        from ledger.rules.gate import quarantine

        return quarantine.release(self._reader, case, reason=reason)

    def compare(
        self,
        baseline: str,
        challenger: str,
        *,
        by: str = "model",
        metric: str = "pass_rate",
        direction: str | None = None,
        also: Sequence[str] = (),
        cluster: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        ungradable: str = "exclude",
        alpha: float | None = None,
        margin: float | None = None,
        no_worse_than: float | None = None,
        any_identity: bool = False,
        grader: str | None = None,
        dry_run: bool = False,
    ) -> "ledger.Decision":
        """Is the challenger better, paired by case? Both are values of the field `by`.

        With `no_worse_than`, the question is whether it is at most that much worse.
        """
        from ledger.decisions.decide import decide
        from ledger.decisions.rule import read_policy
        from ledger.rules.compare.question import ask
        from ledger.rules.registry import newest_rule

        rule = newest_rule("compare")
        policy = read_policy(
            rule,
            None,
            by=by,
            metric=metric,
            direction=direction,
            also=also,
            cluster=cluster,
            case=case,
            where=where,
            since=since,
            ungradable=ungradable,
            alpha=alpha,
            margin=margin,
            no_worse_than=no_worse_than,
            any_identity=any_identity,
            grader=grader,
        )
        question = ask(self._reader.whole_session(), policy, baseline, challenger)
        return decide(self._reader, rule, policy, question, dry_run=dry_run)

    def compare_plan(self, change: float, *arms: str, **settings: Any) -> list[dict[str, Any]]:
        """The `cases`, `repeats` and `trials` that would show a true change four times in five.

        The noise is that of the stored trials of one arm or both. `settings` are those of
        `compare`, such as `by` and `metric`.
        """
        from ledger.decisions.naming import with_ids
        from ledger.decisions.rule import read_policy
        from ledger.rules.compare.plan import plan
        from ledger.rules.registry import newest_rule

        policy = read_policy(newest_rule("compare"), None, **settings)
        return plan(self._reader, with_ids(self._reader, policy), change, arms)

    def select(
        self,
        policy: PathLike | Mapping[str, Any] | None = None,
        *,
        by: str | None = None,
        metric: str | None = None,
        direction: str | None = None,
        missing: str | None = None,
        case: str | None = None,
        where: Where | None = None,
        since: datetime | str | None = None,
        ungradable: str | None = None,
        grader: str | None = None,
        dry_run: bool = False,
    ) -> "ledger.Decision":
        """Pick a candidate or a cascade. `policy` is a TOML file or its settings; keywords win."""
        from ledger.decisions.decide import decide
        from ledger.decisions.rule import read_policy
        from ledger.rules.registry import newest_rule
        from ledger.rules.select.naming import with_candidate_ids

        rule = newest_rule("select")
        settings = read_policy(
            rule,
            policy,
            by=by,
            metric=metric,
            direction=direction,
            missing=missing,
            case=case,
            where=where or None,
            since=since,
            ungradable=ungradable,
            grader=grader,
        )
        return decide(
            self._reader, rule, with_candidate_ids(self._reader, settings), dry_run=dry_run
        )

    def decision(self, id: str) -> "ledger.Decision":
        """A stored decision of any rule, and whether it is stale."""
        from ledger.decisions.decision import find_decision

        return find_decision(self._reader.session(), id)

    def decisions(self, *, limit: int | None = 20) -> list[dict[str, Any]]:
        """The rows of `log(kind="decision")`, each with its `rule`, `verdict` and `stale`."""
        from ledger.decisions.decision import list_decisions

        return Rows(list_decisions(self._reader.session(), limit))

    def get_many(
        self, ids: Iterable[str], *, retracted_text: bool = True
    ) -> dict[str, dict[str, Any]]:
        """The records with these whole ids, such as a finding's `cites`, in one query.

        Without `retracted_text`, a retracted record has only the fields that say which it is.
        """
        from ledger.decisions.retracted_text import shown_records
        from ledger.query.lookup import records_by_id

        read = records_by_id if retracted_text else shown_records
        return read(self._reader.session(quiet=True), ids)
