"""Find the program that a command starts, behind `uv run`, `npx` and their kind.

Only what is known to pass its arguments and environment on is looked behind.
"""

import re
from collections.abc import Sequence
from pathlib import PurePath

import attrs

_LAUNCHERS: dict[tuple[str, ...], tuple[str, ...]] = {
    # Each with those of its options that take a value. Any other value is taken for the program.
    ("env",): (),
    ("nice",): ("-n",),
    ("timeout",): ("-k", "-s", "--kill-after", "--signal"),
    ("xvfb-run",): ("-s", "--server-args"),
    ("python",): ("-W", "-X"),
    ("coverage", "run"): ("--source", "--rcfile", "--include", "--omit"),
    ("uv", "run"): (
        *("--with", "-w", "--with-requirements", "--with-editable", "--python", "-p"),
        *("--extra", "--group", "--only-group", "--package", "--project", "--directory"),
    ),
    ("uvx",): ("--with", "--from", "--python", "-p"),
    ("poetry", "run"): (),
    ("pdm", "run"): (),
    ("pipenv", "run"): (),
    ("conda", "run"): ("-n", "--name", "-p", "--prefix"),
    ("micromamba", "run"): ("-n", "--name", "-p", "--prefix"),
    ("node",): (),
    ("cross-env",): (),
    ("npx",): ("-p", "--package"),
    ("bunx",): (),
    ("npm", "exec", "--"): (),
    ("pnpm", "exec"): (),
    ("yarn", "exec"): (),
    ("go", "tool"): (),
    ("go", "run"): (),
}
# These change what the environment means, or start the program in several packages.
_UNSAFE_OPTIONS = {"-i", "-I", "-E", "-r", "--recursive", "--env-file", "--workspaces", "-ws"}
_SETTING_OR_DURATION = re.compile(r"\w+=.*|[\d.]+[smhd]?", re.DOTALL)
_VERSION_OR_EXTENSION = re.compile(r"@.*|\.[cm]?js$|(?<=^python)[\d.]+$")


@attrs.frozen
class Launch:
    """A command, divided at the program that it starts."""

    start: list[str]
    """The words up to the program, and the program."""
    arguments: list[str]

    @property
    def program(self) -> str:
        return _program_name(self.start[-1])


def find_program(command: Sequence[str]) -> Launch | None:
    words, index = list(command), 0
    value_options: tuple[str, ...] = ()
    while index < len(words):
        word = words[index]
        if word.partition("=")[0] in _UNSAFE_OPTIONS:
            return None
        if word in value_options:
            index += 2
        elif word.startswith("-") or _SETTING_OR_DURATION.fullmatch(word):
            index += 1
        elif launcher := _launcher_at(words[index:]):
            value_options = _LAUNCHERS[launcher]
            index += len(launcher)
        else:
            return Launch(words[: index + 1], words[index + 1 :])
    return None


def _launcher_at(words: list[str]) -> tuple[str, ...] | None:
    named = (_program_name(words[0]), *words[1:])
    return next((each for each in _LAUNCHERS if named[: len(each)] == each), None)


def _program_name(word: str) -> str:
    """`jest` for `node_modules/jest/bin/jest.js` or `jest@30`; `python` for `python3.12`."""
    return _VERSION_OR_EXTENSION.sub("", PurePath(word).name)
