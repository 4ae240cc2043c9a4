"""Whether a run may merge, and the decisions that were made."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ledger.api.base import Base, PathLike
from ledger.records.times import now

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision


class Gating(Base):
    def gate(
        self,
        policy: PathLike | Mapping[str, Any] | None = None,
        *,
        run: str | None = None,
        dry_run: bool = False,
        **settings: Any,
    ) -> "Decision":
        """Judge a run, by default the newest, against the main branch's history.

        `policy` is a TOML file or its settings. Any top-level key of one may be given here too,
        and then wins: `gate(branches=["trunk"])`.
        """
        from ledger.decisions.decide import decide
        from ledger.decisions.rule import read_policy
        from ledger.rules.gate.v1.rule import RULE
        from ledger.rules.gate.v1.runs import ask

        rules = read_policy(RULE, policy, **settings)
        question = ask(self._reader.session(), rules, run, now())
        return decide(self._reader, RULE, rules, question, dry_run=dry_run)

    def quarantined(self) -> list[dict[str, Any]]:
        """The standing list: `case_id`, `reason`, `owner`, `tracking`, `since`, `until`, `id`."""
        from ledger.rules.gate.v1 import entries

        return [] if self._reader.is_empty() else entries.standing(self._reader.session())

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
        from ledger.rules.gate.v1 import entries

        return entries.add(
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
        from ledger.rules.gate.v1 import entries

        return entries.release(self._reader, case, reason=reason)

    def decision(self, id: str) -> "Decision":
        """A stored decision of any rule, and whether it is stale."""
        from ledger.decisions.standing import find_decision

        return find_decision(self._reader.session(), id)

    def decisions(self, *, limit: int | None = 20) -> list[dict[str, Any]]:
        """The rows of `log(kind="decision")`, each with its `rule`, `verdict` and `stale`."""
        from ledger.decisions.standing import list_decisions

        return list_decisions(self._reader.session(), limit)

    def get_many(self, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The records with these whole ids, such as a finding's `cites`, in one query."""
        from ledger.decisions.standing import cited_records

        return cited_records(self._reader.session(), ids)
