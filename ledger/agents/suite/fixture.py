"""A fixture: a tree for the agent, and a declaration of how to judge what it does there."""

import shutil
from pathlib import Path
from typing import Literal

import attrs

from ledger.agents.suite.settings import Positive, Verbatim
from ledger.config import read_settings
from ledger.errors import InputError, shown
from ledger.rules.select.current import Text
from ledger.series.globs import matcher

ANSWER_FILE = "answer.json"
HANDOVER_FILE = "previous-answer.json"
INFRASTRUCTURE = "infrastructure"
"""The diagnosis of a failure that is not the project's."""


@attrs.frozen(kw_only=True)
class FixtureSettings:
    """The content of `fixture.toml`."""

    expect: Literal["repair", "refusal"] = "repair"
    diagnosis: Text | None = None
    validate: Verbatim | None = None
    checks: dict[str, Verbatim] = attrs.field(factory=dict)
    writable: list[Verbatim] = attrs.Factory(lambda: ["**"])
    protected: list[Verbatim] = attrs.field(factory=list)
    ignore: list[Verbatim] = attrs.field(factory=list)
    requires: list[Verbatim] = attrs.field(factory=list)
    time_s: Positive = 120

    def __attrs_post_init__(self) -> None:
        if self.expect == "repair" and not self.validate:
            raise InputError("validate: a repair needs a command that proves it")

    def is_ignored(self, path: str) -> bool:
        return path in (ANSWER_FILE, HANDOVER_FILE, ".git") or bool(matcher(*self.ignore)(path))

    def is_protected(self, path: str) -> bool:
        return bool(matcher(*self.protected)(path))

    def is_writable(self, path: str) -> bool:
        return bool(matcher(*self.writable)(path)) and not self.is_protected(path)


@attrs.frozen
class Fixture:
    name: str
    folder: Path
    settings: FixtureSettings

    @property
    def tree(self) -> Path:
        """All that the agent sees of it."""
        return self.folder / "tree"

    def check_programs(self) -> None:
        for program in ("git", *self.settings.requires):
            if not shutil.which(program):
                raise InputError(f"{self.folder}: it needs {shown(program)}, which is not on PATH")


def read_fixture(name: str, folder: Path) -> Fixture:
    path = folder / "fixture.toml"
    fixture = Fixture(name, folder, read_settings(FixtureSettings, path))
    if fixture.tree.is_symlink() or not fixture.tree.is_dir():
        raise InputError(f"{fixture.tree}: expected a folder that holds the agent's work tree")
    if (fixture.tree / ANSWER_FILE).exists():
        raise InputError(f"{fixture.tree / ANSWER_FILE}: that name is kept for the agent's answer")
    return fixture
