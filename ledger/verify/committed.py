"""The store as git holds it at a commit, and proof that it has only been added to since."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ledger.errors import InputError, StoreError, shown, warn
from ledger.git import Repo
from ledger.records.batch import Batch, History
from ledger.storage.catalog import Snapshot
from ledger.storage.segment import DamagedSegmentError, Segment, checked, is_segment_name, scan
from ledger.storage.store import Store
from ledger.verify.problems import IntegrityProblem


class CommittedStore:
    def __init__(self, store: Store, ref: str) -> None:
        root = store.layout.root
        # A link in the store's place must not lead the comparison elsewhere.
        folder = root.resolve() if (root / ".git").exists() else root.parent.resolve()
        repo = Repo.find(folder)
        if repo is None or repo.bare:
            raise InputError(f"{root} is not in a git work tree, so it has no {shown(ref)}")
        self._repo = repo
        self.commit = _fork_point(repo, ref)
        inside = folder if (root / ".git").exists() else folder / root.name
        tree = f"{self.commit}:{inside.relative_to(repo.root.resolve()).as_posix()}"
        tree = tree.removesuffix(".")
        found = repo.objects([tree]).get(tree)
        self._files = repo.files_at(tree) if found and found.type == "tree" else {}

    def read(self, name: str) -> bytes | None:
        """A file of the store's folder, if it was there."""
        return self._repo.read_blob(self._files[name]) if name in self._files else None

    def segments(self, now: Snapshot) -> list[Segment]:
        """Only the segments that have since left `log/` are read from git: a name is a hash."""
        present = {segment.name: segment for segment in now.segments}
        names = (path.removeprefix("log/") for path in self._files if path.startswith("log/"))
        return [present.get(name) or self._scan(name) for name in names if is_segment_name(name)]

    def batches(self, now: Snapshot) -> set[str]:
        """The ids of the batches that counted."""
        return set(_counting(self.segments(now)))

    def losses(
        self, now: Snapshot, blobs: Collection[str], redacted: Collection[str]
    ) -> Iterator[IntegrityProblem]:
        """What the store then held and now lacks. A batch may have moved to another file."""
        if "ledger.toml" not in self._files:
            warn(f"commit {self.commit[:12]} holds no store here, so all of it is new")
        segments = self.segments(now)
        lost = _counting(segments).keys() - now.history.batches.keys()
        then = f"was in the store at commit {self.commit[:12]}"
        for segment in segments:
            for batch in segment.batches:
                if batch.id in lost:
                    lost.remove(batch.id)
                    message = f"the batch {then}, and has been removed or rewritten"
                    file = f"log/{segment.name}"
                    yield IntegrityProblem("removed_batch", message, file, record=batch.id)
        for path in self._files:
            blob = path.rpartition("/")[2]
            is_blob = path == f"objects/{blob[:2]}/{blob}"
            if is_blob and blob not in blobs and blob not in redacted:
                message = f"the blob {then}, and was not redacted"
                yield IntegrityProblem("removed_blob", message, path)

    def _scan(self, name: str) -> Segment:
        try:
            return scan(Path(name), checked(Path(name), self.read(f"log/{name}") or b""))
        except DamagedSegmentError as error:
            raise StoreError(
                f"at commit {self.commit[:12]}, log/{name} {error.cause}; "
                "compare with a commit at which the store verified"
            ) from None


def is_before_first_commit(store: Store) -> bool:
    repo = Repo.find(store.layout.root)
    return repo is not None and repo.head() is None


def batches_at(store: Store, ref: str) -> set[str]:
    """The ids of the batches that counted at a commit."""
    return CommittedStore(store, ref).batches(store.snapshot())


def _counting(segments: list[Segment]) -> dict[str, Batch]:
    return History(batch for segment in segments for batch in segment.batches).batches


def _fork_point(repo: Repo, ref: str) -> str:
    """A branch may have moved on since this one left it; a tag or a commit is taken as it is."""
    commit = repo.commit(ref)
    full_name = repo.run("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", ref)
    if not full_name.startswith(("refs/heads/", "refs/remotes/")):
        return commit
    try:
        fork = repo.run("merge-base", commit, "HEAD").strip()
    except InputError:
        return commit
    if fork != commit:
        warn(f"{ref} has commits that HEAD lacks; comparing with {fork[:12]}, where they parted")
    return fork
