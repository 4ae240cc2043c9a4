"""Look for many digests in one pass: over a place's files, git's history or the store."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice

from ledger import progress
from ledger.git.objects import Version, replaced_versions, uncommitted_versions
from ledger.pins.pin import Digest, Hashes, Outcome
from ledger.pins.places import Place, Scope, hashes_of
from ledger.pins.review_runs import KIND, TrackedFiles, recorded_runs
from ledger.query.lookup import blobs_near, records_near
from ledger.query.reader import Reader
from ledger.records.values import is_whole_id
from ledger.series.relevance import is_evidence
from ledger.storage.files import file_chunks

DEPTH = 1000
"""How many commits are searched by content, unless the caller says."""
_BYTES_A_COMMIT = 2**19
_KEY_DIGITS = 4
_VERSIONS_AT_ONCE = 2000
_PATHS_AT_ONCE = 200


class _PendingDigests:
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
    wanted = _PendingDigests(digests, scope.git_algorithm)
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
    wanted = _PendingDigests(digests, scope.git_algorithm)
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
        wanted = {path: _PendingDigests(by_path[path], scope.git_algorithm) for path in paths}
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


def among_records(
    reader: Reader, now: TrackedFiles | None, digests: Collection[Digest]
) -> dict[Digest, tuple[str, Outcome]]:
    """Each digest that is a record's id, with that id. A batch is a record too."""
    session, wanted = reader.session(), _PendingDigests(digests)
    rows = records_near(session, {digest.head for digest in digests})
    rows += [(batch, "batch", False) for batch in session.snapshot.history.batches]
    has_runs = any(kind == KIND for _, kind, _ in rows)
    runs = recorded_runs(session, now) if now and has_runs else []
    historical = {run.id: run.head for run in runs if not run.current}
    found = {}
    for record_id, kind, is_retracted in rows:
        target = f"{kind} {record_id[:12]}"
        outcome = Outcome("ok", target)
        if is_retracted:
            outcome = Outcome("stale", target, "it was retracted")
        elif head := historical.get(record_id):
            note = f"a run on {head[:12]}, whose files have since changed"
            outcome = Outcome("stale", target, note, head)
        found.update(dict.fromkeys(wanted.take({"blake3": record_id}), (record_id, outcome)))
    return found


def among_blobs(reader: Reader, digests: Collection[Digest]) -> dict[Digest, Outcome]:
    """The bytes are hashed again: a record's word for its blob's SHA-256 is not enough."""
    found, wanted = {}, _PendingDigests(digests)
    for _, record in blobs_near(reader.session(), {digest.head for digest in digests}):
        stated = {"blake3": str(record.get("blob")), "sha256": str(record.get("sha256"))}
        taken = wanted.take(stated)
        if not taken or not is_whole_id(stated["blake3"]):
            continue
        path, target = reader.store.blobs.path(stated["blake3"]), f"blob {stated['blake3'][:12]}"
        is_sound = path.is_file() and hashes_of((0, file_chunks(path)), stated) == stated
        lost = Outcome("missing", target, "the stored blob was redacted, lost or changed")
        found.update(dict.fromkeys(taken, Outcome("ok", target) if is_sound else lost))
    return found


def among_outputs(
    reader: Reader, now: TrackedFiles, digests: Collection[Digest]
) -> dict[Digest, Outcome]:
    found, wanted = {}, _PendingDigests(digests)
    newest_first = recorded_runs(reader.session(), now)[::-1]
    for run in sorted(newest_first, key=lambda run: not run.current):
        for name, output in run.outputs.items():
            target, said = f"review {run.id[:12]}", f"{name} of {run.tool} on {run.head[:12]}"
            outcome = (
                Outcome("ok", target, f"recorded as {said}, with exit status {run.exit_status}")
                if run.current
                else Outcome("stale", target, f"{said}, whose files have since changed", run.head)
            )
            taken = wanted.take({each: str(output.get(each)) for each in ("sha256", "blake3")})
            found.update(dict.fromkeys(taken, outcome))
    return found
