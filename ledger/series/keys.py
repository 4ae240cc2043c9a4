"""Each case's identity under one scheme, kept up to date as a tree moves."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ledger.git import Files
from ledger.series.globs import matcher
from ledger.series.scheme import Scheme
from ledger.series.tree import Owner, Tree, TreeStep, files_digest, warn_of

COMMIT = "(commit)"
"""Stands among the paths of a scheme that goes by commit."""
BUMP = "(harness bump)"
"""Stands among the paths of a scheme that takes the harness's version."""


class Basis(NamedTuple):
    """The files behind an identity. A part is the same object until something may have changed."""

    own: Files
    common: Files
    """The files that the scheme takes for every case: the globals, or the whole tree."""
    harness: Files


class SeriesKeys:
    """Follows a tree, and works out again only what each of its steps touches."""

    def __init__(self, tree: Tree, scheme: Scheme) -> None:
        self.scheme = scheme
        self._tree = tree
        self._included, self._excluded = matcher(*scheme.include), matcher(*scheme.exclude)
        self._marked = {marker: matcher(*patterns) for marker, patterns in scheme.marked.items()}
        self._takes = cache(self._is_taken)
        self._own: dict[Owner, Files] = {}
        self._common = cache(self._gather_common)
        self._common_digest = cache(lambda everything: files_digest(self._common(everything)))
        self._harness = dict(tree.harness) if scheme.harness == "files" else {}
        self._identities: dict[Owner, tuple[list[str], str]] = {}
        self._harness_digest = files_digest(self._harness)
        tree.followers.append(self._follow)

    def basis(self, owner: Owner) -> Basis:
        if owner not in self._own:
            self._own[owner] = self._gather_own(owner)
        common = self._common(self._tree.consumes_everything(owner))
        if self.scheme.harness == "version":
            return Basis(self._own[owner], common, _version_part(self._tree.harness_version))
        return Basis(self._own[owner], common, self._harness)

    def identity(self, owner: Owner) -> str:
        heading = [owner.name]
        if self.scheme.harness == "version":
            heading.append(f"harness {self._tree.harness_version}")
        elif self.scheme.harness == "files":
            heading.append(f"harness {self._harness_digest}")
        basis = self.basis(owner)
        if basis.common:
            heading.append(f"common {self._common_digest(self._tree.consumes_everything(owner))}")
        known_heading, identity = self._identities.get(owner, ([], ""))
        if known_heading != heading:
            identity = files_digest(basis.own, *heading)
            self._identities[owner] = heading, identity
        return identity

    def fields(self, owner: Owner) -> dict[str, str]:
        """The series fields that the owner's trials have."""
        return {
            "series_identity": self.identity(owner),
            "series_fingerprint": self._tree.fingerprint(owner),
            "harness_version": str(self._tree.harness_version),
        }

    def owns_nothing(self, owner: Owner) -> bool:
        """Whether a scheme that goes by files finds none of the case's own."""
        return self.scheme.by == "files" and not self.basis(owner).own

    def warn_of_cases(self, owners: Iterable[Owner]) -> None:
        bare = {owner for owner in owners if self.owns_nothing(owner)}
        known = set(filter(self._tree.knows, bare))
        unknown = (owner.name for owner in bare - known)
        warn_of("case", "unknown to the registry, and so owning no file", unknown)
        fault = f"owning no file under {self.scheme.name}, so that no edit starts a new series"
        warn_of("case", fault, (owner.name for owner in known))

    def _follow(self, moved: TreeStep) -> None:
        if any(path.partition("/")[2] in self._marked for path in moved.added_or_removed):
            self._takes.cache_clear()
            self._own.clear()
            self._identities.clear()
        if self.scheme.by == "files":
            for owner in moved.owners.keys() & self._own.keys():
                self._update_own(owner, moved.owners[owner])
        if self.scheme.by == "commit" or (moved.paths and self.scheme.globals == "always"):
            self._common.cache_clear()
            self._common_digest.cache_clear()
        if self.scheme.harness == "files" and self._harness != self._tree.harness:
            self._harness = dict(self._tree.harness)
            self._harness_digest = files_digest(self._harness)

    def _update_own(self, owner: Owner, paths: list[str]) -> None:
        own, files = self._own[owner], self._tree.files
        taken = {path: files[path] for path in paths if path in files and self._takes(path)}
        gone = {path for path in paths if path in own and path not in files}
        if taken or gone:
            self._own[owner] = own = own | taken
            for path in gone:
                del own[path]
            self._identities.pop(owner, None)

    def _gather_own(self, owner: Owner) -> Files:
        if self.scheme.by != "files":
            return {}
        takes = self._takes
        return {path: blob for path, blob in self._tree.listed(owner).items() if takes(path)}

    def _gather_common(self, everything: bool) -> Files:
        if self.scheme.by == "commit":
            return {COMMIT: self._tree.revision}
        if self.scheme.by != "files" or self.scheme.globals != "always":
            return {}
        files = self._tree.everything() if everything else self._tree.globals
        return {path: blob for path, blob in files.items() if self._takes(path)}

    def _is_taken(self, path: str) -> bool:
        if self._excluded(path) or (self.scheme.globals == "never" and path in self._tree.globals):
            return False
        top, _, inner = path.partition("/")
        return bool(self._included(path)) or any(
            fits(inner) and f"{top}/{marker}" in self._tree.files
            for marker, fits in self._marked.items()
        )


@cache
def _version_part(version: int) -> Files:
    return {BUMP: str(version)}


def differing(before: Files, after: Files) -> set[str]:
    """The paths that were added, removed or changed."""
    return {path for path, _ in before.items() ^ after.items()}
