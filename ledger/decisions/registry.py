"""The rules by name. Each is imported when it is first needed."""

from importlib import import_module
from typing import Any

from ledger.decisions.rule import Rule
from ledger.errors import NotFoundError, shown

RULES = {
    "gate": "ledger.decisions.gate.rule:RULE",
    "compare": "ledger.decisions.compare.rule:RULE",
    "select": "ledger.decisions.select.rule:RULE",
    "certify": "ledger.decisions.certify.rule:RULE",
    "conform": "ledger.decisions.conform.rule:RULE",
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
