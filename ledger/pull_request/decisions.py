"""Hold a change's policies, and the decisions that it cites or adds, to the base's policies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ledger.config import structure
from ledger.decisions.decision import Staleness
from ledger.decisions.derive import as_stored, derive
from ledger.decisions.retracted_text import RetractedText
from ledger.decisions.rule import policy_record
from ledger.errors import LedgerError, counted, shown
from ledger.pins.places import Place
from ledger.pull_request.change import Change
from ledger.pull_request.result import Level, ReviewCheck, ReviewRemark, remark_at
from ledger.pull_request.store import StoreChange
from ledger.query import lookup
from ledger.query.engine import literal_rows
from ledger.query.session import Session
from ledger.records.canonical import Record, record_id
from ledger.records.times import parse_time
from ledger.rules.gate.baselines import asked_under
from ledger.rules.registry import RULES, find_rule, newest_rule, verdicts_of
from ledger.sources.files import parse_toml
from ledger.verify.problems import Verification

_MOST_DIFFERENCES = 6


class Policy(NamedTuple):
    id: str
    rule: str
    settings: Mapping[str, Any]
    name: str
    as_rerun: "Policy | None" = None
    """What `ledger ci` makes of a gate's file that names no method."""


class Policies:
    """A policy is a TOML file with a `rule`, or the record that a decision left of one."""

    def __init__(self, change: Change, tree: Place, added: StoreChange | None) -> None:
        tomls = [path for path in change.base_files if path.endswith(".toml")]
        at_base = {path: _in_file(path, change.at_base(path)) for path in tomls}
        self._before = {path: policy for path, policy in at_base.items() if policy}
        self._after: dict[str, Policy | None] = {}
        for path in change.paths:
            if path.endswith(".toml"):
                _, chunks = tree.content(path) or (0, [])
                self._after[path] = _in_file(path, b"".join(chunks))
        self._stored = [_from_record(*each) for each in added.old("policy")] if added else []

    def governing(self, rule: str, used_policy: Policy) -> list[Policy]:
        """The base's policies that should have been used in place of this one, if any."""
        policy_id, is_rerun = used_policy.id, used_policy.settings.get("method") == "rerun"
        files = [each for each in self._before.values() if each.rule == rule]
        if is_rerun:
            files = [each.as_rerun or each for each in files]
        if any(each.id == policy_id for each in files):
            return []
        used = {now.name for now in self._after.values() if now and now.id == policy_id}
        edited = [each for each in files if each.name in used]
        # Other rules answer a question of the asker's own; a gate answers the project's.
        if edited or rule != "gate":
            return edited
        stored = [each for each in self._stored if each.rule == rule]
        is_stored = any(each.id == policy_id for each in stored)
        return files if files or is_stored else stored

    def check(self) -> ReviewCheck:
        remarks = [ReviewRemark("warning", message, path) for path, message in self._edits()]
        summary = counted(len(remarks), "policy file") if remarks else "No policy file"
        return ReviewCheck("policies", f"{summary} changed", remarks)

    def _edits(self) -> Iterator[tuple[str, str]]:
        for path, after in self._after.items():
            before = self._before.get(path)
            if before and after and before.id != after.id:
                yield path, f"The {before.rule} policy is changed: {_differences(before, after)}."
            elif before and not after:
                yield path, f"The {before.rule} policy is removed, or can no longer be read."
            elif after and not before:
                yield path, f"A new {after.rule} policy."


def _differences(before: Policy, after: Policy) -> str:
    """`min_trials from 10 to 2`."""
    old, new = (dict(_flat({"rule": each.rule, **each.settings})) for each in (before, after))
    found = [
        f"{key} from {old.get(key, 'the default')} to {new.get(key, 'the default')}"
        for key in sorted(old.keys() | new.keys())
        if old.get(key) != new.get(key)
    ]
    if len(found) > _MOST_DIFFERENCES:
        found[_MOST_DIFFERENCES:] = [f"and {len(found) - _MOST_DIFFERENCES:,} more"]
    return ", ".join(found)


def _from_record(policy_id: str, record: Record) -> Policy:
    settings = record.get("settings", {})
    kept = settings if isinstance(settings, dict) else {}
    return Policy(policy_id, str(record.get("rule")), kept, f"policy {policy_id[:12]}")


def _in_file(path: str, content: bytes | None) -> Policy | None:
    """A gate's file may leave its `rule` out."""
    if not content:
        return None
    try:
        settings = parse_toml(content, path)
        name = settings.pop("rule", "gate" if settings else None)
        if not isinstance(name, str) or name not in RULES:
            return None
        policy = _of_settings(name, settings, path)
        if name == "gate" and "method" not in settings:
            return policy._replace(
                as_rerun=_of_settings(name, settings | {"method": "rerun"}, path)
            )
    except LedgerError:
        return None
    return policy


def _of_settings(rule_name: str, settings: Mapping[str, Any], name: str) -> Policy:
    rule = newest_rule(rule_name)
    record = as_stored(policy_record(rule, structure(rule.policy, settings)))
    return _from_record(record_id(record), record)._replace(name=name)


def _flat(settings: Mapping[str, Any], place: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{place}{key}.")
        else:
            yield f"{place}{key}", shown(value)


def check_decisions(
    added: StoreChange,
    cited: Mapping[str, Sequence[tuple[str, int]]],
    verified: Verification,
    policies: Policies,
) -> ReviewCheck:
    """Each decision must be true and not stale. `verified` has replayed them already."""
    session, new = added.session, dict(added.new("decision"))
    quoted = dict(lookup.of_kind(session, "decision", where=f"id IN {literal_rows(cited)}"))
    if not new and not quoted:
        return ReviewCheck("decisions", "No decision is cited or added")
    false = {problem.record for problem in verified.problems}
    staleness, retracted, remarks = Staleness(session), RetractedText(session), []
    for decision_id, decision in (quoted | new).items():
        found: list[tuple[Level, str]] = []
        if decision_id in false:
            found.append(("error", "does not replay"))
        else:
            said_now = retracted.withheld_from(decision)
            found.append(_remark_on(said_now, staleness.of(decision), decision_id in quoted))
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
    said = f"says {decision['verdict']}: {decision['summary']}"
    return "warning" if is_refusal else "notice", said


def _under_base_policy(
    session: Session, decision: Record, policies: Policies
) -> Iterator[tuple[Level, str]]:
    if not lookup.holds_id(session, decision["policy"]):
        return  # a shallow store, which has said that it cannot replay the decision
    used = _from_record(*lookup.find(session, decision["policy"]))
    governing = policies.governing(decision["rule"], used)
    if not governing:
        return
    verdicts = [(_verdict(session, decision, each), each) for each in reversed(governing)]
    verdict, policy = min(verdicts, key=lambda each: not _is_yes(decision, each[0]))
    is_loosened = _is_yes(decision, decision["verdict"]) and not _is_yes(decision, verdict)
    yield (
        "error" if is_loosened else "warning",
        f"was not made under the base's {policy.name}, which says {verdict}. It changes "
        f"{_differences(policy, used)}",
    )


def _verdict(session: Session, decision: Record, policy: Policy) -> str:
    """The same question, on the same evidence and at the same time."""
    rule = find_rule(decision["rule"], decision["rule_version"])
    at, question = parse_time(decision["decided_at"]), decision.get("question", {})
    try:
        then = session.as_of(decision.get("heads", ()), decision.get("absent", ()))
        settings = structure(rule.policy, policy.settings)
        if rule.reads_baselines(settings):
            question = asked_under(then, settings, question)
        return str(derive(then, rule, settings, question, at).record["verdict"])
    except LedgerError as error:
        return f"nothing ({error})"


def _is_yes(decision: Record, verdict: str) -> bool:
    return verdicts_of(decision["rule"], decision["rule_version"]).is_yes(verdict)
