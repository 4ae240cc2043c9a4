"""cargo-nextest, which selects by a filterset: https://nexte.st/docs/filtersets/reference/"""

import re
from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.arguments import split_at, values_of, without
from ledger.ci.runners.launchers import Launch
from ledger.records.canonical import Record

_FILTER_OPTIONS = ("-E", "--filterset", "--filter-expr")
_FAIL_FAST = ("--fail-fast", "--ff", "--no-fail-fast", "--nff")


def rerun(launch: Launch, cases: Sequence[Record], scratch: Path) -> list[str] | None:
    subcommand = [word for word in launch.arguments if not word.startswith(("+", "-"))][:2]
    case_ids = [case["case_id"] for case in cases]
    if subcommand not in (["nextest", "run"], ["nextest", "r"]):
        return None
    if any("::" not in case_id or case_id.startswith("@setup-script") for case_id in case_ids):
        return None
    arguments, rest = split_at(launch.arguments, "--")
    names = dict.fromkeys(name for case_id in case_ids for name in _possible_names(case_id))
    filterset = " | ".join(f"test(={_escaped(name)})" for name in names)
    # Several filtersets add up, so the user's become part of ours.
    if own := values_of(arguments, *_FILTER_OPTIONS):
        filterset = f"({' | '.join(f'({each})' for each in own)}) & ({filterset})"
    arguments = without(arguments, *_FILTER_OPTIONS, "--partition", "--max-fail")
    arguments = [word for word in arguments if word not in _FAIL_FAST]
    return [*launch.start, *arguments, "--no-fail-fast", "-E", filterset, *rest]


def _possible_names(case_id: str) -> list[str]:
    """What follows the binary's id, which is `crate` or `crate::target`."""
    name = case_id.partition("::")[2]
    return list(filter(None, [name, name.partition("::")[2]]))


def _escaped(name: str) -> str:
    return re.sub(r"[^\w:]", lambda match: f"\\u{{{ord(match[0]):x}}}", name)
