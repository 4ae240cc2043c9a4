"""Record a run of another tool: one that is started here, or one that has already ended."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Protocol

from ledger.errors import InputError, shown
from ledger.git import Repo
from ledger.pins.review_runs import ValidationRun
from ledger.pull_request.recording import Recording, Setting
from ledger.query.reader import Reader

Sink = Callable[[bytes], object]


class Ended(Protocol):
    @property
    def exit_code(self) -> int | None: ...


class Launcher(Protocol):
    def __call__(self, argv: Sequence[str], *, on_stdout: Sink, on_stderr: Sink) -> Ended: ...


def record_ended(
    reader: Reader, repo: Repo, setting: Setting, exit_status: int | None
) -> ValidationRun:
    if type(exit_status) is not int or abs(exit_status) >= 2**32:
        raise InputError(f"exit_status: expected a whole number, got {shown(exit_status)}")
    for file in setting.outputs:
        if not file.is_file():
            raise InputError(f"{file}: no such file")
    return Recording(reader, repo, setting).finish(exit_status)


def record_command(
    recording: Recording,
    launch: Launcher,
    command: Sequence[str],
    on_stdout: Sink | None,
    on_stderr: Sink | None,
) -> ValidationRun:
    with TemporaryDirectory(prefix="ledger-") as scratch:
        streams = {name: Path(scratch, name) for name in ("stdout", "stderr")}
        with streams["stdout"].open("wb") as out, streams["stderr"].open("wb") as err:
            ended = launch(command, on_stdout=_tee(out, on_stdout), on_stderr=_tee(err, on_stderr))
        written = {name: path for name, path in streams.items() if path.stat().st_size}
        return recording.finish(-1 if ended.exit_code is None else ended.exit_code, written)


def _tee(file: BinaryIO, sink: Sink | None) -> Sink:
    return lambda data: (file.write(data), sink and sink(data))
