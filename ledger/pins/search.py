"""Look for many digests in one pass over a place's files, or over git's history."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice

from ledger import progress
from ledger.git.objects import Version, replaced_versions, uncommitted_versions
from ledger.pins.pin import Digest, Hashes
from ledger.pins.places import Place
from ledger.pins.scope import Scope
from ledger.series.relevance import is_evidence

DEPTH = 1000
"""How many commits are searched by content, unless the caller says."""
_BYTES_A_COMMIT = 2**19
_KEY_DIGITS = 4
_VERSIONS_AT_ONCE = 2000
_PATHS_AT_ONCE = 200


class PendingDigests:
    """Digests that are still to be found."""

    def __init__(self, digests: Iterable[Digest], git_algorithm: str = "sha1") -> None:
        self._by_start: defaultdict[str, set[Digest]] = defaultdict(set)
        self.algorithms: set[str] = set()
        for digest in digests:
            self._by_start[digest.head[:_KEY_DIGITS]].add(digest)
            self.algorithms.update(digest.possible(git_algorithm))

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def take(self, hashes: Hashes) -> set[Digest]:
        """The digests of this content, which are then no longer wanted."""
        found: set[Digest] = set()
        for key in {whole[:_KEY_DIGITS] for whole in hashes.values()} & self._by_start.keys():
            found.update(digest for digest in self._by_start[key] if digest.is_of(hashes))
            self._by_start[key] -= found
            if not self._by_start[key]:
                del self._by_start[key]
        return found


def in_place(scope: Scope, place: Place, digests: Iterable[Digest]) -> dict[Digest, str]:
    """The first file that has each digest."""
    wanted = PendingDigests(digests, scope.git_algorithm)
    found: dict[Digest, str] = {}
    paths = list(place.paths()) if wanted else []
    if place is scope.tree:
        # A store's files speak through the store, which knows what still counts.
        paths = [path for path in paths if not is_evidence(path)]
    for done, path in enumerate(paths):
        if not wanted:
            break
        progress.report("Hashing files", done, len(paths))
        hashes = scope.hashes(place, path, wanted.algorithms)
        found.update(dict.fromkeys(wanted.take(hashes or {}), path))
    return found


def in_history(scope: Scope, digests: Iterable[Digest], depth: int) -> dict[Digest, Version]:
    """The newest version of any file that had each digest. A `depth` of 0 sets no limit."""
    wanted = PendingDigests(digests, scope.git_algorithm)
    found: dict[Digest, Version] = {}
    if not wanted or not scope.repo:
        return found
    seen: set[str] = set()
    bytes_left = max(depth, DEPTH) * _BYTES_A_COMMIT
    with closing(_versions(scope, (), depth)) as versions:
        while wanted and (some := list(islice(versions, _VERSIONS_AT_ONCE))):
            progress.report("Searching history", len(seen), 0)
            held = scope.repo.objects(each.blob for each in some)
            for version in some:
                if not wanted or version.blob in seen or version.blob not in held:
                    continue
                seen.add(version.blob)
                if depth and held[version.blob].size > bytes_left:
                    continue
                bytes_left -= held[version.blob].size
                hashes = scope.blob_hashes(version.blob, wanted.algorithms)
                found.update(dict.fromkeys(wanted.take(hashes), version))
    return found


def at_paths(
    scope: Scope, claims: Iterable[tuple[str, Digest]]
) -> dict[tuple[str, Digest], Version]:
    """When each path last had its digest, however long ago."""
    by_path: defaultdict[str, list[Digest]] = defaultdict(list)
    for path, digest in claims:
        by_path[path].append(digest)
    found: dict[tuple[str, Digest], Version] = {}
    every_path = sorted(by_path)
    for start in range(0, len(every_path), _PATHS_AT_ONCE):
        paths = every_path[start : start + _PATHS_AT_ONCE]
        wanted = {path: PendingDigests(by_path[path], scope.git_algorithm) for path in paths}
        with closing(_versions(scope, paths, 0)) as versions:
            for version in versions:
                if left := wanted.get(version.path):
                    taken = left.take(scope.blob_hashes(version.blob, left.algorithms))
                    found.update({(version.path, digest): version for digest in taken})
                    if not any(wanted.values()):
                        break
    return found


def _versions(scope: Scope, paths: Sequence[str], depth: int) -> Generator[Version, None, None]:
    if scope.repo and scope.commit:
        if scope.is_on_disk:
            yield from uncommitted_versions(scope.repo, scope.commit.id)
        yield from replaced_versions(scope.repo, scope.commit.id, paths, depth)
