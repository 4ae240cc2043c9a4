"""Store each of Inspect's samples as it ends, as the trial that an import of its log would give."""

import json
import os
from pathlib import Path
from typing import Any

import anyio.to_thread
from inspect_ai.hooks import Hooks, SampleEnd, TaskEnd, TaskStart

from ledger.api import Ledger
from ledger.formats.base import Json, ReadOptions
from ledger.formats.inspect_ai import log_rows
from ledger.sources.source import Source

_STORE_VARIABLE = "LEDGER_INSPECT_STORE"


class Recorder(Hooks):  # type: ignore[misc]  # Inspect is not installed for the type checker
    """Inspect turns an error here into a warning, so the eval goes on."""

    def __init__(self) -> None:
        self._tasks: dict[str, tuple[Ledger, Json]] = {}

    def enabled(self) -> bool:
        return bool(os.environ.get(_STORE_VARIABLE))

    async def on_task_start(self, data: TaskStart) -> None:
        header = {"eval": _as_logged(data.spec), "plan": _as_logged(data.plan)}
        # A hook gets the samples even when the log does not.
        header["eval"].get("config", {}).pop("log_samples", None)
        self._tasks[data.eval_id] = Ledger.open(os.environ[_STORE_VARIABLE], create=True), header

    async def on_sample_end(self, data: SampleEnd) -> None:
        if task := self._tasks.get(data.eval_id):
            # In a thread, so that other samples do not wait for the disk.
            await anyio.to_thread.run_sync(_record, *task, data.sample)

    async def on_task_end(self, data: TaskEnd) -> None:
        if task := self._tasks.pop(data.eval_id, None):
            task[0].close()


def _record(book: Ledger, header: Json, sample: Any) -> None:
    source = Source(header["eval"]["task"], Path(os.devnull))
    rows = log_rows(source, header, [_as_logged(sample)], ReadOptions())
    book.extend(fields for _, fields in rows)


def _as_logged(model: Any) -> Json:
    logged: Json = json.loads(model.model_dump_json(exclude_none=True, fallback=lambda _: None))
    return logged
