"""Runners that a line of shell starts: a script of `package.json`, or `sh -c`.

Only a line that begins with one plain command is read, and names are never written into it.
"""

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from ledger.ci.runners.arguments import split_at
from ledger.ci.runners.launchers import Launch

SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")

_EXPANDS_OR_JOINS = re.compile(r"[$`;&|<>()*?\[{~#\n]")
_OUTPUT = re.compile(r"\s(?:[12&]?>|\|(?!\|))")

Narrow = Callable[[list[str]], list[str] | None]
"""From a command to the one that runs only the wanted cases."""


def through_shell(launch: Launch, narrow: Narrow) -> list[str] | None:
    """`sh -c 'go test -json > out'` becomes `sh -c '"$@" > out' sh go test -json -run=…`."""
    if len(launch.arguments) < 2 or not SCRIPT_OPTION.fullmatch(launch.arguments[-2]):
        return None
    *options, line = launch.arguments
    output = _OUTPUT.search(line)
    end = output.start() if output else len(line)
    words = _plain_command(line[:end])
    if not words or not (command := narrow(["env", *words] if "=" in words[0] else words)):
        return None
    return [*launch.start, *options, f'"$@"{line[end:]}', launch.program, *command]


def through_package_manager(launch: Launch, narrow: Narrow) -> list[str] | None:
    """`npm test -- …`, `pnpm run unit …` or `yarn jest …`, with more arguments."""
    words = launch.arguments
    if launch.program == "pnpm" and words[:1] == ["test"]:
        words = ["run", *words]  # `pnpm test` takes the options after it for its own
    index = 1 if words[:1] == ["run"] else 0
    if len(words) <= index or words[index].startswith("-"):
        return None
    name, start, arguments = words[index], launch.start + words[: index + 1], words[index + 1 :]
    line = _scripts().get(name)
    if launch.program == "npm":
        own, passed_on = split_at(arguments, "--")
        if not (index or name == "test") or set(own) - {"-s", "--silent"}:
            return None
        start, arguments = [*start, *own, "--"], passed_on[1:]
    elif "--" in arguments:
        return None  # some releases pass it on, and some do not
    elif line is None:
        line = name  # a program in node_modules/.bin
    script = _plain_command(line) if isinstance(line, str) else None
    # A script that starts another could lead back to itself.
    if not script or any(word in PACKAGE_MANAGERS or word in SHELLS for word in script):
        return None
    command = narrow([*script, *arguments])
    # The script's own words cannot be changed, only followed by more.
    if not command or command[: len(script)] != script:
        return None
    return [*start, *command[len(script) :]]


def _plain_command(line: str) -> list[str] | None:
    try:
        return None if _EXPANDS_OR_JOINS.search(line) else shlex.split(line)
    except ValueError:
        return None


def _scripts() -> dict[str, object]:
    try:
        return dict(json.loads(Path("package.json").read_bytes())["scripts"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
