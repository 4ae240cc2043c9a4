"""Recorded review runs, and whether each still speaks for the tree at hand."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import attrs
from blake3 import blake3

from ledger.git import Files, Repo
from ledger.git.repo import FOLDER
from ledger.git.work_tree import working_files
from ledger.query import lookup
from ledger.query.session import Session
from ledger.series.globs import folders_of, matcher
from ledger.series.relevance import is_evidence

KIND = "review"
_EXECUTABLE = "100755"
_STORE_FILES = ("ledger.toml", ".gitignore", ".gitattributes")


@attrs.frozen(kw_only=True)
class ValidationRun:
    id: str
    tool: str
    tool_version: str | None
    head: str
    uncommitted: bool
    """Whether the files that it covered differed from those of its head."""
    base: str | None
    exit_status: int
    outputs: dict[str, dict[str, Any]]
    """Each output's `sha256`, `blake3` and `size`, by name."""
    covers: list[str]
    recorded_at: str
    current: bool
    """Whether the files that it covered are unchanged. If not, it is historical."""


class TrackedFiles:
    """The tracked files of a commit, or else of the work tree, less any store's own."""

    def __init__(self, repo: Repo, commit: str | None = None) -> None:
        self._repo, self._commit = repo, commit
        self._digests: dict[tuple[tuple[str, ...], ...], str] = {}

    def paths(self, covers: Sequence[str] = (), outputs: Iterable[str] = ()) -> list[str]:
        """A pattern that fits a folder covers all below it. What a run wrote is no input of it."""
        fits = matcher(*covers, *(f"{each.rstrip('/')}/" for each in covers))
        return sorted(
            path
            for path in self._files.keys() - {*outputs}
            if not covers or fits(path) or any(map(fits, folders_of(path)))
        )

    def digest(self, covers: Sequence[str] = (), outputs: Iterable[str] = ()) -> str:
        key = (tuple(covers), tuple(outputs))
        if key not in self._digests:
            listing = "".join(f"{self._files[path]} {path}\0" for path in self.paths(*key))
            self._digests[key] = blake3(listing.encode(errors="surrogateescape")).hexdigest()
        return self._digests[key]

    @cached_property
    def on_disk(self) -> Files:
        """The blob that each tracked file of the work tree would have, a store's own included."""
        return working_files(self._repo, lambda *_: False)

    @cached_property
    def _files(self) -> Files:
        if self._commit:
            entries = self._repo.entries_at(self._commit)
            files = {path: each.id for path, each in entries.items() if each.mode != FOLDER}
            modes = {path: each.mode for path, each in entries.items()}
        else:
            files, staged = self.on_disk, self._repo.listing("ls-files", "--stage", "-z")
            modes = {each.partition("\t")[2]: each[:6] for each in staged}
        stores = [p.removesuffix("ledger.toml") for p in files if p.endswith("/ledger.toml")]
        own = {store + name for store in stores for name in _STORE_FILES}
        return {
            path: f"{'x' if modes.get(path) == _EXECUTABLE else '-'}{blob}"
            for path, blob in files.items()
            if path not in own and not is_evidence(path)
        }


def recorded_runs(session: Session, now: TrackedFiles) -> list[ValidationRun]:
    """Oldest first."""
    stored = lookup.of_kind(session, KIND)
    return [as_run(each, now) for each in stored if _is_readable(each.record)]


def as_run(stored: lookup.Stored, now: TrackedFiles) -> ValidationRun:
    record = stored.record
    covers, outputs = record.get("covers", []), record.get("outputs", {})
    written = [each["path"] for each in outputs.values() if isinstance(each.get("path"), str)]
    return ValidationRun(
        id=stored.id,
        tool=record["tool"],
        tool_version=record.get("tool_version"),
        head=record["head"],
        uncommitted=bool(record.get("uncommitted")),
        base=record.get("base"),
        exit_status=record["exit_status"],
        outputs=outputs,
        covers=covers,
        recorded_at=record["recorded_at"],
        current=now.digest(covers, written) == record["tree"],
    )


def _is_readable(record: dict[str, Any]) -> bool:
    covers, outputs = record.get("covers", []), record.get("outputs", {})
    texts = [record.get(name) for name in ("tool", "head", "tree", "recorded_at")]
    texts += [record.get(name, "") for name in ("tool_version", "base")]
    return (
        type(record.get("exit_status")) is int
        and isinstance(covers, list)
        and all(isinstance(each, str) for each in texts + covers)
        and isinstance(outputs, dict)
        and all(isinstance(each, dict) for each in outputs.values())
    )
