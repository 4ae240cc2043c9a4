"""The rules by name and version. Each is imported when it is first needed.

Version N of a rule is the folder `rules/NAME/vN/`, with `RULE` in its `rule.py` and `VERDICTS` in
its `verdicts.py`. Versions count from 1, and none is ever removed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ledger.decisions.verdicts import Verdicts
from ledger.errors import NotFoundError, shown

if TYPE_CHECKING:
    # Every command's `--help` imports this module, and should not pay for the mechanism.
    from ledger.decisions.rule import Rule

RULES = {
    "gate": 2,
    "compare": 2,
    "select": 2,
    "certify": 2,
    "conform": 1,
}
"""The newest version of each."""


def newest_rule(name: str) -> "Rule[Any, Any]":
    return find_rule(name, RULES.get(name, 0))


def find_rule(name: str, version: int) -> "Rule[Any, Any]":
    if name not in RULES:
        raise NotFoundError(f"this release has no rule {shown(name)}")
    if not 1 <= version <= RULES[name]:
        raise NotFoundError(f"this release has no version {version} of the rule {shown(name)}")
    rule: Rule[Any, Any] = import_module(f"ledger.rules.{name}.v{version}.rule").RULE
    return rule


def verdicts_of(name: str, version: int) -> Verdicts:
    """The exit codes and tones of a rule's verdicts, for any stored decision.

    A version that this release lacks is read as its newest, and an unknown rule declares nothing.
    """
    if name not in RULES:
        return Verdicts({}, {})
    known = version if 1 <= version <= RULES[name] else RULES[name]
    verdicts: Verdicts = import_module(f"ledger.rules.{name}.v{known}.verdicts").VERDICTS
    return verdicts
