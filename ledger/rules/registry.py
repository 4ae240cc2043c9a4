"""The rules by name. Each is imported when it is first needed."""

from importlib import import_module
from typing import Any

from ledger.decisions.rule import Rule
from ledger.errors import NotFoundError, shown

RULES = {
    "gate": "ledger.rules.gate.v1.rule:RULE",
    "compare": "ledger.rules.compare.v1.rule:RULE",
    "select": "ledger.rules.select.v1.rule:RULE",
    "certify": "ledger.rules.certify.v1.rule:RULE",
    "conform": "ledger.rules.conform.v1.rule:RULE",
}


def newest_rule(name: str) -> Rule[Any, Any]:
    if name not in RULES:
        raise NotFoundError(f"this release has no rule {shown(name)}")
    module, _, attribute = RULES[name].partition(":")
    newest: Rule[Any, Any] = getattr(import_module(module), attribute)
    return newest


def find_rule(name: str, version: int) -> Rule[Any, Any]:
    newest = newest_rule(name)
    for rule in (newest, *newest.earlier):
        if rule.version == version:
            return rule
    raise NotFoundError(f"this release has no version {version} of the rule {shown(name)}")
