"""Running things, and recording how they ended."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ledger.api.base import Base, PathLike
from ledger.errors import InputError, shown


class Executing(Base):
    def exec(
        self,
        command: Sequence[PathLike],
        *,
        case: str,
        repeat: int = 1,
        timeout: float | None = None,
        fields: Mapping[str, Any] | None = None,
        here: bool = False,
        on_stdout: Callable[[bytes], object] | None = None,
        on_stderr: Callable[[bytes], object] | None = None,
    ) -> list[dict[str, Any]]:
        """Run a command `repeat` times, and store each trial as it ends. Gives a row for each.

        `fields` are set on every trial: `{"model": "small"}`. The command's output goes to
        `on_stdout` and `on_stderr` as it comes, and otherwise nowhere.
        """
        from ledger.ingest.execute import Execution, execute

        if isinstance(command, str):
            raise InputError(f"command: expected a list of words, got the text {shown(command)}")
        execution = Execution(
            command=[os.fspath(word) for word in command],
            case=case,
            repeat=repeat,
            timeout=timeout,
            fields=fields or {},
            here=here,
            on_stdout=on_stdout,
            on_stderr=on_stderr,
        )
        return list(execute(self._reader, execution))
