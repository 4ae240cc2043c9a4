"""Which of several subjects is the better."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ledger.api.base import Base, PathLike
from ledger.query.selection import Where

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision


class Choosing(Base):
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
        any_identity: bool = False,
        dry_run: bool = False,
    ) -> "Decision":
        """Is the challenger better, paired by case? Both are values of the field `by`."""
        from ledger.decisions.decide import decide
        from ledger.decisions.rule import read_policy
        from ledger.rules.compare.v1.rule import RULE, ask

        policy = read_policy(
            RULE,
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
            any_identity=any_identity,
        )
        question = ask(self._reader.session(), policy, baseline, challenger)
        return decide(self._reader, RULE, policy, question, dry_run=dry_run)

    def select(
        self,
        policy: PathLike | Mapping[str, Any],
        *,
        ungradable: str | None = None,
        dry_run: bool = False,
    ) -> "Decision":
        """Pick a candidate or a cascade by a policy: a TOML file, or the same settings."""
        from ledger.decisions.decide import decide
        from ledger.decisions.rule import read_policy
        from ledger.rules.select.v1.rule import RULE

        settings = read_policy(RULE, policy, ungradable=ungradable)
        return decide(self._reader, RULE, settings, dry_run=dry_run)
