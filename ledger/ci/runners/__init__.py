"""The command that runs chosen cases again. `docs/reruns.md` is the manual."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ledger.ci.runners import go, jest, nextest, playwright, pytest, scripts, vitest
from ledger.ci.runners.launchers import find_program
from ledger.ci.runners.template import fill, template_words
from ledger.formats.common.selectors import is_shortened
from ledger.records.canonical import Record

_RUNNERS = {
    "pytest": pytest.rerun,
    "py.test": pytest.rerun,
    "jest": jest.rerun,
    "vitest": vitest.rerun,
    "playwright": playwright.rerun,
    "go": go.rerun,
    "gotestsum": go.rerun_gotestsum,
    "cargo": nextest.rerun,
    "cargo-nextest": nextest.rerun,
}
# Linux allows 128 KiB in one argument, and `npm` passes a whole command to a shell as one.
_MAX_COMMAND_BYTES = 100_000


def check_template(template: str | None) -> None:
    """Raise `InputError` for a `--rerun` template that cannot work."""
    if template is not None:
        template_words(template)


def rerun_command(
    command: Sequence[str], cases: Sequence[Record], template: str | None, scratch: Path
) -> list[str] | None:
    """The command that runs these trials' cases again; `None` if `command` itself must.

    It may select a few cases more. It may name files in the folder `scratch`, which must last
    until it has run.
    """
    case_ids = list(dict.fromkeys(case["case_id"] for case in cases))
    if not case_ids or any(map(is_shortened, case_ids)):
        return None
    if template is None:
        rerun = _narrowed(command, cases, scratch)
    else:
        rerun = fill(template_words(template), case_ids, scratch)
    return rerun if rerun and _can_start(rerun) else None


def _narrowed(command: Sequence[str], cases: Sequence[Record], scratch: Path) -> list[str] | None:
    launch = find_program(command)
    if launch is None:
        return None
    narrow = partial(_narrowed, cases=cases, scratch=scratch)
    if launch.program in scripts.SHELLS:
        return scripts.through_shell(launch, narrow)
    if launch.program in scripts.PACKAGE_MANAGERS:
        return scripts.through_package_manager(launch, narrow)
    rerun = _RUNNERS.get(launch.program)
    return rerun(launch, cases, scratch) if rerun else None


def _can_start(command: Sequence[str]) -> bool:
    text = " ".join(command)
    return "\0" not in text and len(os.fsencode(text)) <= _MAX_COMMAND_BYTES
