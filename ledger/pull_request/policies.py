"""The policies that the base holds, and how a change departs from them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ledger.config import structure
from ledger.decisions.derive import as_stored
from ledger.decisions.rule import policy_record
from ledger.errors import LedgerError, counted, shown
from ledger.pins.places import Place
from ledger.pull_request.change import Change
from ledger.pull_request.result import ReviewCheck, ReviewRemark
from ledger.pull_request.store import StoreChange
from ledger.records.canonical import Record, record_id
from ledger.rules.registry import RULES, newest_rule
from ledger.sources.toml import parse_toml

_MOST_DIFFERENCES = 6


class Policy(NamedTuple):
    id: str
    rule: str
    settings: Mapping[str, Any]
    name: str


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
        self._stored = [from_record(*each) for each in added.old("policy")] if added else []

    def governing(self, rule: str, policy_id: str) -> list[Policy]:
        """The base's policies that should have been used in place of this one, if any."""
        files = [each for each in self._before.values() if each.rule == rule]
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
                yield path, f"The {before.rule} policy is changed: {differences(before, after)}."
            elif before and not after:
                yield path, f"The {before.rule} policy is removed, or can no longer be read."
            elif after and not before:
                yield path, f"A new {after.rule} policy."


def differences(before: Policy, after: Policy) -> str:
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


def from_record(policy_id: str, record: Record) -> Policy:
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
        rule = newest_rule(name)
        record = as_stored(policy_record(rule, structure(rule.policy, settings)))
    except LedgerError:
        return None
    return from_record(record_id(record), record)._replace(name=path)


def _flat(settings: Mapping[str, Any], place: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{place}{key}.")
        else:
            yield f"{place}{key}", shown(value)
