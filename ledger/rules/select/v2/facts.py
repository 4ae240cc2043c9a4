"""Read the candidates, and even out their cases as the policy asks."""

from collections.abc import Sequence
from datetime import datetime

import attrs

from ledger.decisions.rule import Question
from ledger.query.for_rules import Evidence, Session, Stored, of_kind
from ledger.rules.compare.v2.inference import summed
from ledger.rules.compare.v2.repeats import Repeat, Repeats, read_repeats
from ledger.rules.select.v1.eligibility import other_versions, why_ineligible
from ledger.rules.select.v1.facts import Candidate, Contest, enrol, read_contest
from ledger.rules.select.v2.missing import fail_on, failures_on, keep_only, valued_cases
from ledger.rules.select.v2.policy import SelectPolicy


@attrs.define(kw_only=True)
class Facts:
    candidates: list[Candidate]
    exclusions: dict[str, Stored]
    """What `run` recorded, by candidate."""
    incomparable: str | None = None
    """Why no way of counting missing cases makes a fair test."""
    lacking: dict[str, set[str]] = attrs.Factory(dict)
    """By contender, the cases on which only others have a value."""
    repeats: Repeats = attrs.Factory(dict)

    def trials_of(self, candidate: Candidate) -> list[list[Repeat]]:
        """For each of its cases. Where every contender has as many, they come summed."""
        arm = [each.name for each in self.candidates].index(candidate.name)
        lacking = self.lacking.get(candidate.name, ())
        return [
            [Repeat("", summed([cell.tallies for cell in cells]))]
            if case in lacking or (case, arm, "") not in self.repeats
            else self.repeats[case, arm, ""]
            for case, cells in candidate.cases.items()
        ]


def gather(
    session: Session, policy: SelectPolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    evidence, roster = enrol(session, policy, at)
    exclusions = recorded_exclusions(session, policy, evidence.trials_sql())
    for name, stored in exclusions.items():
        roster.named(name).excluded = str(stored.record.get("reason"))
    contest = read_contest(session, policy, evidence, roster)
    contenders = [c for c in contest.candidates if c.cases and not why_ineligible(c, policy)]
    facts = Facts(candidates=contest.candidates, exclusions=exclusions)
    facts.incomparable = _versions_differ([each for each in contenders if not each.stages])
    if policy.missing and contenders and not facts.incomparable:
        _even_out(session, policy, contest, contenders, facts)
    facts.repeats = read_repeats(
        session,
        contest.trials,
        _unequally_repeated(contenders),
        policy.metrics(),
        policy.ungradable,
        pool=contest.fresh,
    )
    return attrs.evolve(evidence, records=[each.id for each in exclusions.values()]), facts


def recorded_exclusions(session: Session, policy: SelectPolicy, trials: str) -> dict[str, Stored]:
    """Those of the runs of the chosen trials. One lapses when its model is run after all."""
    if policy.by != "model":
        return {}
    in_force = (
        f"(record ->> 'run_id') IN (SELECT run_id FROM {trials}) AND NOT EXISTS (FROM"
        f" (SELECT model AS tried, max(received_at) AS last_at FROM {trials} GROUP BY model)"
        " WHERE tried = (record ->> 'model') AND last_at > received_at)"
    )
    found = of_kind(session, "exclusion", where=in_force)
    by_model = {str(each.record.get("model")): each for each in found}
    asked = policy.candidates or policy.where.get("model") or by_model
    return {name: by_model[name] for name in asked if name in by_model}


def _even_out(
    session: Session,
    policy: SelectPolicy,
    contest: Contest,
    contenders: Sequence[Candidate],
    facts: Facts,
) -> None:
    valued = {each.name: valued_cases(each, policy) for each in contenders}
    anywhere, everywhere = set.union(*valued.values()), set.intersection(*valued.values())
    kept = anywhere if policy.missing == "fail" else everywhere
    if not kept:
        facts.incomparable = "No case has a value for every candidate."
        return
    facts.lacking = {name: anywhere - cases for name, cases in valued.items()}
    keep_only(session, policy, contest, contenders, kept)
    if unshared := kept - everywhere:
        failures = failures_on(session, policy, contest, unshared)
        for each in contenders:
            fail_on(each, {case: failures[case] for case in facts.lacking[each.name]})


def _versions_differ(candidates: Sequence[Candidate]) -> str | None:
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        for case in candidate.cases:
            if how := other_versions(first.setdefault(case, candidate), candidate, case):
                return f"All candidates must meet the same test, but {how}."
    return None


def _unequally_repeated(candidates: Sequence[Candidate]) -> list[str]:
    counts: dict[str, set[int]] = {}
    for candidate in candidates:
        for case, cells in candidate.cases.items():
            counts.setdefault(case, set()).add(sum(cell.tally()[2] for cell in cells))
    return [case for case, seen in counts.items() if len(seen) > 1]
