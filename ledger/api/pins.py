"""The hashes that documents quote, and the evidence in a pull request."""

from collections.abc import Callable, Sequence
from pathlib import Path

import ledger
from ledger.api.base import Base, PathLike, Paths, listed_paths
from ledger.query.reader import Reader


class StorelessPinMethods:
    """What needs no store. `repo` is any folder in the repository."""

    def pins(
        self,
        paths: Paths = (),
        *,
        text: str | bytes | None = None,
        repo: PathLike | None = None,
        ref: str | None = None,
        roots: Paths = (),
        depth: int = 1000,
    ) -> list["ledger.CheckedPin"]:
        """Check the pins in documents, folders of them, and `text` such as a pull request's.

        They are held to the work tree or the commit `ref`, the store, and the folders in `roots`.
        One that names no file is looked for in the last `depth` commits too, or with 0 in all.
        """
        from ledger.pins.check import check_documents

        given, folders = listed_paths(paths), listed_paths(roots)
        return check_documents(
            self._reader_if_any(), given, text, repo=repo, ref=ref, roots=folders, depth=depth
        )

    def make_pins(
        self,
        paths: Paths,
        *,
        algorithm: str = "sha256",
        repo: PathLike | None = None,
        ref: str | None = None,
    ) -> list[dict[str, str]]:
        """Each file's `path` and digest. As JSON, the rows are a document that `pins` reads."""
        from ledger.pins.write import make_pins

        return make_pins(listed_paths(paths), algorithm, repo, ref)

    @staticmethod
    def spell_pins(rows: list[dict[str, str]], form: str = "checksums") -> str:
        """The rows of `make_pins`, written as `checksums`, `bsd`, `markdown`, `sri` or `yaml`."""
        from ledger.pins.write import spell_pins

        return spell_pins(rows, form)

    def review(
        self,
        base: str,
        *,
        text: str | bytes | None = None,
        repo: PathLike | None = None,
        roots: Paths = (),
        registry: PathLike | None = None,
        strict: bool = False,
        record: bool = False,
    ) -> "ledger.Review":
        """Check the work tree as a pull request into `base`, whose description is `text`."""
        from ledger.pull_request.change import Change, checkout_at
        from ledger.pull_request.review import recorded, review

        reader, change = self._reader_if_any(), Change(checkout_at(Path(repo or ".")), base)
        found = review(
            reader, change, text=text, roots=listed_paths(roots), registry=registry, strict=strict
        )
        return recorded(reader, change, found) if record else found

    def _reader_if_any(self) -> Reader | None:
        return None


class PinMethods(StorelessPinMethods, Base):
    def record_run(
        self,
        command: Sequence[PathLike] = (),
        *,
        tool: str | None = None,
        tool_version: str | None = None,
        exit_status: int | None = None,
        outputs: Paths = (),
        covers: str | Sequence[str] = (),
        keep: bool = False,
        base: str | None = None,
        repo: PathLike | None = None,
        on_stdout: Callable[[bytes], object] | None = None,
        on_stderr: Callable[[bytes], object] | None = None,
    ) -> "ledger.ValidationRun":
        """Record a validation of this head: run `command`, or give a `tool` and its `exit_status`.

        It is `current` while the tracked files that fit `covers`, by default all, are unchanged.
        """
        from ledger.pull_request.recording import RunOptions, record_run

        options = RunOptions(
            tool=tool or "",
            tool_version=tool_version,
            base=base,
            covers=[covers] if isinstance(covers, str) else covers,
            outputs=listed_paths(outputs),
            keep=keep,
        )
        folder = Path(repo or ".")
        return record_run(self._reader, folder, options, command, exit_status, on_stdout, on_stderr)

    def _reader_if_any(self) -> Reader | None:
        return self._reader
