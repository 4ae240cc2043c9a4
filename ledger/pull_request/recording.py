"""Record a review or another tool's run, with the head and the files that it was made on."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import attrs

from ledger.errors import InputError, shown, warn
from ledger.git import Repo
from ledger.git.objects import proposed_head
from ledger.ingest.additions import Additions
from ledger.pins.review_runs import KIND, TrackedFiles, ValidationRun, as_run
from ledger.process.command import Sink, run_process
from ledger.pull_request.change import checkout_at
from ledger.query.lookup import Stored
from ledger.query.reader import Reader
from ledger.records.canonical import Record, new_record
from ledger.records.times import now, spell_time
from ledger.records.values import clean_name
from ledger.storage.blobs import blob_record
from ledger.storage.files import file_chunks


@attrs.frozen(kw_only=True)
class RunOptions:
    """What the caller says of a run."""

    tool: str
    tool_version: str | None = None
    base: str | None = None
    covers: Sequence[str] = ()
    outputs: Sequence[Path] = ()
    keep: bool = False


class Recording:
    """Made before the run, so that it notes the files that the run started from."""

    def __init__(
        self, reader: Reader, repo: Repo, options: RunOptions, tracked: TrackedFiles
    ) -> None:
        self._reader, self._repo, self._options = reader, repo, options
        if not (tool := clean_name(options.tool)):
            raise InputError("tool: expected the name of what was run")
        covers = sorted({each.removeprefix("./") for each in options.covers})
        for pattern in covers:
            if not tracked.paths([pattern]):
                raise InputError(f"covers: no tracked file fits {shown(pattern)}, from the root")
        self._paths = {file: self._path_of(file) for file in options.outputs}
        written, head = list(filter(None, self._paths.values())), repo.commit("HEAD")
        tree = tracked.digest(covers, written)
        self._record = new_record(
            KIND,
            tool=tool,
            tool_version=clean_name(options.tool_version or ""),
            head=proposed_head(repo, head),
            base=options.base and repo.commit(options.base),
            covers=covers,
            tree=tree,
            uncommitted=tree != TrackedFiles(repo, head).digest(covers, written) or None,
        )

    def finish(self, exit_status: int, streams: Mapping[str, Path | bytes] = {}) -> Stored:
        """`streams` are outputs that have no file of the user's, such as `stdout`."""
        additions = Additions()
        outputs = {name: self._output(content, additions) for name, content in streams.items()}
        for file, path in self._paths.items():
            place = {"path": path} if path else {}
            name = path or file.name
            name = file.as_posix() if name in outputs else name
            try:
                outputs[name] = self._output(file, additions) | place
            except OSError as error:
                warn(f"{file}: cannot be read, so it has no hash: {error.strerror}")
                outputs[name] = place
        record = self._record | {"exit_status": exit_status, "recorded_at": spell_time(now())}
        record |= {"outputs": outputs} if outputs else {}
        run_id = additions.record(record)
        self._reader.store.append(additions.land_blobs(self._reader))
        return Stored(run_id, record)

    def _output(self, content: Path | bytes, additions: Additions) -> Record:
        hashed = blob_record([content] if isinstance(content, bytes) else file_chunks(content))
        if self._options.keep:
            additions.blob(content)
        return {"sha256": hashed["sha256"], "blake3": hashed["blob"], "size": hashed["size"]}

    def _path_of(self, file: Path) -> str | None:
        real, root = file.resolve(), self._repo.root.resolve()
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else None


def record_run(
    reader: Reader,
    folder: Path,
    options: RunOptions,
    command: Sequence[str | os.PathLike[str]],
    exit_status: int | None,
    on_stdout: Sink | None,
    on_stderr: Sink | None,
) -> ValidationRun:
    """Run `command` and record it, or record a run that has ended with `exit_status`."""
    if isinstance(command, str) or bool(command) == (exit_status is not None):
        raise InputError("expected either a command, as a list of words, or an exit status")
    words, repo = [os.fspath(word) for word in command], checkout_at(folder)
    if not words:
        return _record_ended(reader, repo, options, exit_status)
    options = attrs.evolve(options, tool=options.tool or Path(words[0]).name)
    recording = Recording(reader, repo, options, TrackedFiles(repo))
    with TemporaryDirectory(prefix="ledger-") as scratch:
        streams = {name: Path(scratch, name) for name in ("stdout", "stderr")}
        with streams["stdout"].open("wb") as out, streams["stderr"].open("wb") as err:
            ended = run_process(
                words, on_stdout=_tee(out, on_stdout), on_stderr=_tee(err, on_stderr)
            )
        written = {name: path for name, path in streams.items() if path.stat().st_size}
        stored = recording.finish(-1 if ended.exit_code is None else ended.exit_code, written)
    # The command may have changed the files, so they are read again.
    return as_run(stored, TrackedFiles(repo))


def _record_ended(
    reader: Reader, repo: Repo, options: RunOptions, exit_status: int | None
) -> ValidationRun:
    if type(exit_status) is not int or abs(exit_status) >= 2**32:
        raise InputError(f"exit_status: expected a whole number, got {shown(exit_status)}")
    for file in options.outputs:
        if not file.is_file():
            raise InputError(f"{file}: no such file")
    tracked = TrackedFiles(repo)
    return as_run(Recording(reader, repo, options, tracked).finish(exit_status), tracked)


def _tee(file: BinaryIO, sink: Sink | None) -> Sink:
    def write(data: bytes) -> None:
        file.write(data)
        if sink:
            sink(data)

    return write
