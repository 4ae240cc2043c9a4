"""Warnings about a registry that does not fit the repository."""

from collections.abc import Iterable

from ledger.errors import counted, shown, warn
from ledger.series.keys import SeriesKeys
from ledger.series.tree import Owner, Tree

_MOST_NAMED = 20


def warn_of(noun: str, fault: str, names: Iterable[str]) -> None:
    """`2 patterns with no file: 'a', 'b'`, or nothing if there are no names."""
    if listed := sorted(set(names)):
        some = ", ".join(shown(name, 200) for name in listed[:_MOST_NAMED])
        more = ", …" if len(listed) > _MOST_NAMED else ""
        warn(f"{counted(len(listed), noun)} {fault}: {some}{more}")


def warn_of_patterns(tree: Tree) -> None:
    warn_of("pattern", "matching no file", tree.unmatched_patterns())


def warn_of_cases(tree: Tree, keys: SeriesKeys, owners: Iterable[Owner]) -> None:
    bare = [owner for owner in owners if keys.owns_nothing(owner)]
    unknown = [owner.name for owner in bare if not tree.knows(owner)]
    warn_of("case", "unknown to the registry, and so owning no file", unknown)
    fault = f"owning no file under {keys.scheme.name}, so that no edit starts a new series"
    warn_of("case", fault, (owner.name for owner in bare if tree.knows(owner)))
