"""Path patterns in which only `*` (within a name) and `**` (across folders) are special."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

Matcher = Callable[[str], object]

_WILDCARDS = re.compile(r"(\*+)")
_REGEX_OF = {"*": "[^/]*", "**": ".*"}


@cache
def matcher(*patterns: str) -> Matcher:
    """A test for whether a path fits any of the patterns."""
    return re.compile("|".join(map(_regex, patterns)) or "(?!)", re.DOTALL).fullmatch


class GlobIndex:
    """Finds the patterns that a path fits, trying only those that start as it does."""

    def __init__(self, patterns: Iterable[str], *, submodules: bool = False) -> None:
        """With `submodules`, the entry `lib` fits `lib/x`: git lists nothing within it."""
        self._by_way_of: defaultdict[str, list[str]] = defaultdict(list)
        self._exact: set[str] = set()
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        self._start_lengths: defaultdict[str, set[int]] = defaultdict(set)
        for pattern in set(patterns):
            start, wildcard, _ = pattern.partition("*")
            for folder in folders_of(start) if submodules else ():
                self._by_way_of[folder].append(pattern)
            if wildcard:
                self._by_start[start].append(pattern)
                self._start_lengths[start[: start.rfind("/") + 1]].add(len(start))
            else:
                self._exact.add(pattern)

    def fitting(self, path: str) -> list[str]:
        found = [path] if path in self._exact else []
        found += self._by_way_of.get(f"{path}/", ())
        starts = {
            path[:length]
            for folder in folders_of(path)
            for length in self._start_lengths.get(folder, ())
        }
        for start in self._by_start.keys() & starts:
            found += [pattern for pattern in self._by_start[start] if matcher(pattern)(path)]
        return found


def folders_of(path: str) -> Iterator[str]:
    """The empty text, `a/` and `a/b/` for `a/b/c`."""
    end = 0
    yield ""
    while end := path.find("/", end) + 1:
        yield path[:end]


def _regex(pattern: str) -> str:
    pieces = _WILDCARDS.split(pattern)
    return "".join(_REGEX_OF.get(piece[:2]) or re.escape(piece) for piece in pieces)
