"""Run a command, once or several times, and store each ending as a trial."""

import math
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ledger.errors import InputError, require_whole, shown, warn
from ledger.ingest.appender import Appender
from ledger.ingest.provenance import RunFields, merge_fields
from ledger.process.command import (
    CommandNotStartedError,
    Finished,
    Sink,
    SupervisorLostError,
    run_process,
)
from ledger.query.reader import Reader
from ledger.records.environment import mask_secrets, reread_environment
from ledger.records.scrub import scrub_prose
from ledger.records.values import MAX_MESSAGE_CHARS, clean_name, strip_ansi

_MEASURED = frozenset(
    {"case_id", "outcome", "repetition", "started_at", "duration_s", "failure_class", "message"}
)


def execute(
    reader: Reader,
    command: Sequence[str | os.PathLike[str]],
    *,
    case: str,
    repeat: int,
    timeout: float | None,
    fields: Mapping[str, Any],
    here: bool,
    on_stdout: Sink | None,
    on_stderr: Sink | None,
) -> Iterator[dict[str, Any]]:
    """A row for each trial, given once it is durable."""
    if isinstance(command, str):
        raise InputError(f"command: expected a list of words, got the text {shown(command)}")
    if not (argv := [os.fspath(word) for word in command]):
        raise InputError("command: expected a program and its arguments")
    if not clean_name(case):
        raise InputError("case: expected a name")
    require_whole(1, repeat=repeat)
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"timeout: expected seconds above 0, got {shown(timeout)}")
    if measured := _MEASURED.intersection(fields):
        raise InputError(f"fields: {', '.join(sorted(measured))} cannot be set for a command")
    reread_environment()
    run = RunFields(reader, fields, Path.cwd() if here else None)
    shared, appender = run.trial(case), Appender(reader)
    for repetition in range(1, repeat + 1):
        finished = None
        try:
            finished = run_process(
                argv,
                env=os.environ | {"LEDGER_REPETITION": str(repetition)},
                timeout_s=timeout,
                on_stdout=on_stdout,
                on_stderr=on_stderr,
            )
            result = _result(finished, timeout)
        except (CommandNotStartedError, SupervisorLostError) as error:
            if repetition == 1 and isinstance(error, CommandNotStartedError):
                raise
            warn(str(error))
            result = {"outcome": "ungradable", "failure_class": "harness", "message": str(error)}
        trial = merge_fields(shared, result) | {"repetition": repetition}
        yield {
            "id": appender.append(trial),
            "repetition": repetition,
            "outcome": trial["outcome"],
            "failure_class": trial.get("failure_class"),
            "exit_code": finished.exit_code if finished else None,
            "duration_s": finished.duration_s if finished else None,
            "peak_memory_bytes": finished.peak_memory_bytes if finished else None,
        }


def _result(finished: Finished, timeout_s: float | None) -> dict[str, Any]:
    measured = {
        "started_at": finished.started_at,
        "duration_s": finished.duration_s,
        "usage": {"peak_memory_bytes": finished.peak_memory_bytes},
        "labels": {"exit_code": finished.exit_code},
    }
    code = finished.exit_code
    if finished.timed_out or code is None:
        failure_class, cause = "timeout", f"timed out after {timeout_s:g} s"
    elif code < 0:
        failure_class, cause = "signal", f"ended by signal {-code} ({signal.strsignal(-code)})"
    elif code > 0:
        failure_class, cause = "exit", f"exit status {code}"
    else:
        return measured | {"outcome": "passed"}
    message = f"{cause}\n{_end_of_output(finished.tail, MAX_MESSAGE_CHARS - len(cause) - 1)}"
    return measured | {"outcome": "failed", "failure_class": failure_class, "message": message}


def _end_of_output(output: bytes, most: int) -> str:
    # Scrub before cutting: the end of a credential alone would not be recognised.
    text = scrub_prose(mask_secrets(strip_ansi(output.decode(errors="replace"))))
    text = text.replace("\r\n", "\n").replace("\0", "\ufffd").strip()
    return text if len(text) <= most else "…" + text[1 - most :]
