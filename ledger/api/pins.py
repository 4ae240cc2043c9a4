"""The hashes that documents quote, and the evidence in a pull request."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import ledger
from ledger.api.base import Base, PathLike, Paths, listed_paths
from ledger.errors import InputError, StoreError, shown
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
        from ledger.pins.check import Checker
        from ledger.pins.given import given_documents, starting_folder
        from ledger.pins.scope import open_scope

        if type(depth) is not int or depth < 0:
            raise InputError(f"depth: expected a whole number, got {shown(depth)}")
        given = listed_paths(paths)
        start = starting_folder(given, None if repo is None else Path(repo))
        with open_scope(start, ref, listed_paths(roots)) as scope:
            checker = Checker(scope, self._reader_if_any(), depth)
            return checker.check(given_documents(scope, given, text))

    def make_pins(
        self,
        paths: Paths,
        *,
        algorithm: str = "sha256",
        repo: PathLike | None = None,
        ref: str | None = None,
    ) -> list[dict[str, str]]:
        """Each file's `path` and digest. As JSON, the rows are a document that `pins` reads."""
        from ledger.pins.given import starting_folder
        from ledger.pins.scope import open_scope
        from ledger.pins.write import make_pins

        given = listed_paths(paths)
        with open_scope(starting_folder(given, None if repo is None else Path(repo)), ref) as scope:
            return make_pins(scope, given, algorithm)

    @staticmethod
    def spell_pins(rows: list[dict[str, str]], form: str = "checksums") -> str:
        """Those rows as `checksums`, `bsd`, `markdown`, `sri` or `yaml`."""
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
        if record and reader is None:
            raise StoreError("it takes a store to record a review")
        found = review(
            reader, change, text=text, roots=listed_paths(roots), registry=registry, strict=strict
        )
        return recorded(reader, change, found) if record and reader else found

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
        from ledger.pull_request.change import checkout_at
        from ledger.pull_request.recording import RunOptions, record_command, record_ended

        if isinstance(command, str) or bool(command) == (exit_status is not None):
            raise InputError("expected either a command, as a list of words, or an exit status")
        words, checkout = [os.fspath(word) for word in command], checkout_at(Path(repo or "."))
        options = RunOptions(
            tool=tool or (Path(words[0]).name if words else ""),
            tool_version=tool_version,
            base=base,
            covers=[covers] if isinstance(covers, str) else covers,
            outputs=listed_paths(outputs),
            keep=keep,
        )
        if not words:
            return record_ended(self._reader, checkout, options, exit_status)
        return record_command(self._reader, checkout, options, words, on_stdout, on_stderr)

    def _reader_if_any(self) -> Reader | None:
        return self._reader
