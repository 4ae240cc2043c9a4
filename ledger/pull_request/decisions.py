"""The decisions that a change cites or adds: true, not stale, and good under the base's policy."""

from collections.abc import Iterator, Mapping, Sequence

from ledger.config import structure
from ledger.decisions.derive import derive
from ledger.decisions.stored import Staleness
from ledger.errors import LedgerError, counted
from ledger.pull_request.documents import remark_at
from ledger.pull_request.policies import Policies, Policy, differences, from_record
from ledger.pull_request.result import Level, ReviewCheck, ReviewRemark
from ledger.pull_request.store import StoreChange
from ledger.query import lookup
from ledger.query.engine import literal_rows
from ledger.query.session import Session
from ledger.records.canonical import Record
from ledger.records.times import parse_time
from ledger.rules.registry import find_rule, verdicts_of
from ledger.verify.problems import Verification


def check_decisions(
    added: StoreChange,
    cited: Mapping[str, Sequence[tuple[str, int]]],
    verified: Verification,
    policies: Policies,
) -> ReviewCheck:
    """`verified` has replayed each of them already."""
    session, new = added.session, dict(added.new("decision"))
    quoted = dict(lookup.of_kind(session, "decision", where=f"id IN {literal_rows(cited)}"))
    if not new and not quoted:
        return ReviewCheck("decisions", "No decision is cited or added")
    false = {problem.record for problem in verified.problems}
    staleness, remarks = Staleness(session), []
    for decision_id, decision in (quoted | new).items():
        found: list[tuple[Level, str]] = []
        if decision_id in false:
            found.append(("error", "does not replay"))
        else:
            found.append(_remark_on(decision, staleness.of(decision), decision_id in quoted))
            if decision_id in new:
                found += _under_base_policy(session, decision, policies)
        for level, said in found:
            message = f"The {decision.get('rule')} decision {decision_id[:12]} {said.rstrip('.')}."
            places = cited.get(decision_id, ())
            remarks.append(
                remark_at(level, message, *places[0]) if places else ReviewRemark(level, message)
            )
    summary = f"{counted(len(quoted), 'decision')} cited, and {len(new):,} added"
    return ReviewCheck("decisions", summary, remarks)


def _remark_on(decision: Record, stale: list[str], is_cited: bool) -> tuple[Level, str]:
    if stale:
        return "error" if is_cited else "notice", f"is stale: {'; '.join(stale)}"
    is_refusal = is_cited and not _is_yes(decision, decision["verdict"])
    return (
        "warning" if is_refusal else "notice",
        f"says {decision['verdict']}: {decision['summary']}",
    )


def _under_base_policy(
    session: Session, decision: Record, policies: Policies
) -> Iterator[tuple[Level, str]]:
    governing = policies.governing(decision["rule"], decision["policy"])
    if not governing:
        return
    verdicts = [(_verdict(session, decision, each), each) for each in reversed(governing)]
    verdict, policy = min(verdicts, key=lambda each: not _is_yes(decision, each[0]))
    used = from_record(*lookup.find(session, decision["policy"]))
    is_loosened = _is_yes(decision, decision["verdict"]) and not _is_yes(decision, verdict)
    yield (
        "error" if is_loosened else "warning",
        f"was not made under the base's {policy.name}, which says {verdict}. It changes "
        f"{differences(policy, used)}",
    )


def _verdict(session: Session, decision: Record, policy: Policy) -> str:
    """The same question, on the same evidence and at the same time."""
    rule = find_rule(decision["rule"], decision["rule_version"])
    then = session.as_of(decision.get("heads", ()), decision.get("absent", ()))
    at, question = parse_time(decision["decided_at"]), decision.get("question", {})
    try:
        settings = structure(rule.policy, policy.settings)
        return str(derive(then, rule, settings, question, at).record["verdict"])
    except LedgerError as error:
        return f"nothing ({error})"


def _is_yes(decision: Record, verdict: str) -> bool:
    return verdicts_of(decision["rule"], decision["rule_version"]).is_yes(verdict)
