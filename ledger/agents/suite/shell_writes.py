"""The files that a shell command tried to write, which leave no trace if the sandbox refused."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from posixpath import basename

_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"\\]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$""", re.S | re.M)
# Not shlex, which cannot tell the operator > from a quoted one.
_TOKEN = re.compile(
    r"""#[^\n]*|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|<>()'"\\])+|>[>|&]?|<+|[;&|()\n]""",
    re.S,
)
_IS_PREFIX = re.compile(r"\w+=.*|sudo|env|if|then|else|do|\{|!").fullmatch
_IS_IN_PLACE = re.compile(r"-[a-zA-Z]*i.*|--in-place.*").fullmatch
_CHANGES_LAST = {"tee", "touch", "mkdir", "rm", "rmdir", "truncate", "chmod", "chown"}
_COPIES_TO_LAST = {"cp", "mv", "ln", "install", "rsync"}
# As shells and coreutils say it, and as Python and Node do.
_REFUSALS = [
    re.compile(r"""(?<![^\s'"‘])([^\s'"‘’]+)['"’]?: Read-only file system"""),
    re.compile(r"[Rr]ead-only file system(?::|, \w+) '([^']+)'"),
]


def named_targets(command: str) -> Iterator[str]:
    """The targets of its redirections, and of the common programs that change files."""
    words: list[str] = []
    tokens = iter([*_TOKEN.findall(_HERE_DOCUMENT.sub(r"\2", command)), ";"])
    for token in tokens:
        if token in (">", ">>", ">|", ">&"):
            if words and words[-1].isdigit():  # the 2 of 2>
                words.pop()
            yield next(tokens, "").strip("'\"")
        elif token.startswith("<"):
            next(tokens, "")
        elif token in (";", "&", "|", "(", ")", "\n"):
            yield from _operand_targets(list(dropwhile(_IS_PREFIX, words)))
            words = []
        elif not token.startswith("#"):
            words.append(token.strip("'\""))


def refusals(command: str, output: str) -> Iterator[str]:
    """Where the output says that a file which the command names is on a read-only mount.

    A cache that a program fails to write of its own accord is not the agent's doing.
    """
    named = set(re.findall(r"""[^\s'"`;&|<>()=,\\]+""", command))
    for refusal in _REFUSALS:
        yield from (found[0] for found in refusal.finditer(output) if found[1] in named)


def _operand_targets(words: list[str]) -> list[str]:
    program, *arguments = words or [""]
    operands = [each for each in arguments if not each.startswith("-")]
    match basename(program):
        case "dd":
            return [each.removeprefix("of=") for each in operands if each.startswith("of=")]
        case "sed" if any(map(_IS_IN_PLACE, arguments)) and len(operands) > 1:
            return operands[-1:]
        case name if name in _COPIES_TO_LAST and len(operands) > 1:
            names_target = any(each.startswith(("-t", "--target")) for each in arguments)
            return [] if names_target else operands[-1:]
        case name if name in _CHANGES_LAST:
            return operands[-1:]
    return []
