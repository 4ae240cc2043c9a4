"""Read a CODEOWNERS file, by GitHub's rules or GitLab's.

The `codeowners` library matches the paths. It knows nothing of what GitLab's sections mean.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from codeowners import parse_owner, path_to_regex

from ledger.errors import shown, warn
from ledger.sources.encoding import decode
from ledger.sources.files import read_file

# Each service takes the first of its own places, and this order suits both.
_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d*\])?(?:\s+(.*))?").fullmatch
_WORDS = re.compile(r"(?:\\.|\S)+").findall


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    owners: list[str]
    excludes: bool


class CodeOwners:
    def __init__(self, text: str, name: str, *, is_gitlab: bool) -> None:
        lines = [line.strip() for line in text.splitlines()]
        self._is_gitlab = is_gitlab or any(map(_SECTION, lines))
        self._sections: dict[str, list[_Rule]] = defaultdict(list)
        section, defaults = "", list[str]()
        for number, line in enumerate(lines, 1):
            if heading := _SECTION(line):
                section, defaults = heading[1].casefold(), self._owners(_WORDS(heading[2] or ""))
            elif line and not line.startswith("#"):
                path, *words = _WORDS(line)
                try:
                    self._sections[section].append(self._rule(path, words, defaults))
                except (ValueError, IndexError, re.error):
                    warn(f"{name}, line {number}: {shown(path)} is no pattern, so it is left out")

    @classmethod
    def find(cls, root: Path) -> "CodeOwners | None":
        for place in _PLACES:
            if (path := root / place).is_file():
                is_gitlab = place.startswith(".gitlab") or (
                    not place.startswith(".github") and (root / ".gitlab-ci.yml").exists()
                )
                return cls(decode(read_file(path), str(path)), str(path), is_gitlab=is_gitlab)
        return None

    def of(self, path: str) -> list[str]:
        """In each section the last rule that fits decides, unless one excludes the path."""
        owners = []
        for rules in self._sections.values():
            fitting = [rule for rule in rules if rule.pattern.search(path)]
            if fitting and not any(rule.excludes for rule in fitting):
                owners += fitting[-1].owners
        return list(dict.fromkeys(owners))

    def _rule(self, path: str, words: list[str], defaults: list[str]) -> _Rule:
        if not self._is_gitlab:
            # GitHub has no ranges of characters.
            literal = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", path)
            return _Rule(path_to_regex(literal), self._owners(words), excludes=False)
        pattern = path.removeprefix("!")
        anywhere = pattern if pattern.startswith(("/", "**")) else f"**/{pattern}"
        return _Rule(path_to_regex(anywhere), self._owners(words) or defaults, pattern != path)

    def _owners(self, words: list[str]) -> list[str]:
        """GitLab reads on into a comment."""
        owners = []
        for word in words:
            if word.startswith("#") and not self._is_gitlab:
                break
            if parse_owner(word):
                owners.append(word)
        return owners
