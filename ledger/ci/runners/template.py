"""A `--rerun` template: a command with placeholders for the cases. No shell ever reads it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ledger.ci.runners.scripts import SCRIPT_OPTION, SHELLS
from ledger.errors import InputError, shown, suggestion
from ledger.formats.common.selectors import any_of, escaped, without_occurrence

_LISTS = ("ids", "names")
_PLACEHOLDERS = (*_LISTS, "regex", "file")
_CHOICES = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
# `${name}` belongs to a shell that the template itself starts.
_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_]+)\}")
_SHELL_OPERATOR = re.compile(r"&&?|\|\|?|;|<|\d?>>?|\d?>&\d")
_SEPARATOR_OUTSIDE_BRACKETS = re.compile(r"::(?![^\[(]*[\])])")


def template_words(template: str) -> list[str]:
    """The words of a template, which is refused if it cannot work."""
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"rerun: {str(error).lower()} in {shown(template)}") from None
    for word in words:
        _check_word(word)
    if not any(map(_PLACEHOLDER.search, words)):
        raise InputError(f"rerun: {shown(template)} names no cases; add one of {_CHOICES}")
    if _PLACEHOLDER.search(words[0]) or re.match(r"\w+=", words[0]):
        raise InputError(
            f"rerun: expected a program first, got {shown(words[0])}; "
            "to set a variable, begin with `env`"
        )
    _check_shell_script(words)
    return words


def fill(words: Sequence[str], case_ids: Sequence[str], scratch: Path) -> list[str] | None:
    """The command for these cases; `None` if the template cannot name one of them safely."""
    names = [_SEPARATOR_OUTSIDE_BRACKETS.split(case_id)[-1] for case_id in case_ids]
    stems = list(map(without_occurrence, names))
    used = {name for word in words for name in _PLACEHOLDER.findall(word)}
    if used & {"names", "regex"} and not all(stems):
        return None
    if "names" in used and stems != names:
        return None  # the ` #2` may be the import's or the test's own
    file = scratch.absolute() / "cases.txt"
    if "file" in used:
        if any(case_id.splitlines() != [case_id] for case_id in case_ids):
            return None
        file.write_text("".join(f"{case_id}\n" for case_id in case_ids), encoding="utf-8")
    values = {
        "ids": case_ids,
        "names": list(dict.fromkeys(names)),
        "regex": [any_of(map(escaped, stems))],
        "file": [str(file)],
    }
    command: list[str] = []
    for word in words:
        if not (placeholder := _PLACEHOLDER.search(word)):
            command.append(word)
            continue
        filled = [word.replace(placeholder[0], value) for value in values[placeholder[1]]]
        # It would be an option or a file of options, even after the `--` of `npm test --`.
        if placeholder.start() == 0 and any(each.startswith(("-", "@")) for each in filled):
            return None
        command += filled
    return command


def _check_word(word: str) -> None:
    if _SHELL_OPERATOR.fullmatch(word):
        raise InputError(f"rerun: no shell reads the template, so put {word!r} in a script")
    names = _PLACEHOLDER.findall(word)
    for name in names:
        if name not in _PLACEHOLDERS:
            hint = suggestion(name, list(_PLACEHOLDERS))
            raise InputError(f"rerun: {{{name}}} is none of {_CHOICES}{hint}")
    if len(names) > 1:
        raise InputError(f"rerun: expected one placeholder in a word, got {shown(word)}")


def _check_shell_script(words: Sequence[str]) -> None:
    """Refuse `sh -c '… {names}'`, in which a test's name would be run as shell text."""
    in_shell = False
    for index, word in enumerate(words[:-1]):
        if in_shell and SCRIPT_OPTION.fullmatch(word):
            if set(_PLACEHOLDER.findall(words[index + 1])) - {"file"}:
                raise InputError(
                    "rerun: a shell would read the names as code; "
                    """pass them after its script, as in sh -c 'run "$@"' sh {names}"""
                )
            return
        in_shell = in_shell or Path(word).name in SHELLS
