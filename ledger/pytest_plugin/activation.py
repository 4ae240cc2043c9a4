"""Read the options, open the store, and register the parts that this process needs."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from ledger.errors import InputError, LedgerError
from ledger.ingest.provenance import RunFields
from ledger.pytest_plugin.annotator import Annotator
from ledger.pytest_plugin.case_ids import check_rootdir
from ledger.pytest_plugin.quarantine import WORKER_INPUT, Quarantine
from ledger.pytest_plugin.recorder import Recorder
from ledger.pytest_plugin.repeater import Repeater
from ledger.query.reader import Reader
from ledger.rules.gate.quarantine import Shields, shields
from ledger.storage.layout import find_store
from ledger.storage.store import Store


def switch_on(config: pytest.Config) -> None:
    try:
        for name, part in _parts(config).items():
            config.pluginmanager.register(part, f"ledger-{name}")
    except (LedgerError, OSError) as error:
        raise pytest.UsageError(f"ledger: {error}") from None


def _parts(config: pytest.Config) -> dict[str, object]:
    path, times = _store_path(config), config.option.ledger_repeat
    worker_input = getattr(config, "workerinput", None)
    parts: dict[str, object] = {"annotator": Annotator(path)}
    if times is not None:
        if times < 1:
            raise InputError(f"--ledger-repeat: expected a whole number from 1, got {times}")
        parts["repeater"] = Repeater(times)
    if worker_input is None:
        parts["recorder"] = _recorder(config, path)
    if config.option.ledger_quarantine:
        listed = _quarantined(path) if worker_input is None else worker_input[WORKER_INPUT]
        parts["quarantine"] = Quarantine(config, listed)
    return parts


def _recorder(config: pytest.Config, path: Path) -> Recorder:
    check_rootdir(config)
    labels = _pairs("--ledger-label", config.option.ledger_label)
    if config.option.ledger_leg:
        labels["leg"] = config.option.ledger_leg
    given = {
        "run_id": config.option.ledger_run_id,
        "branch": config.option.ledger_branch,
        "model": config.option.ledger_model,
        "params": _pairs("--ledger-param", config.option.ledger_param),
        "labels": labels,
    }
    reader = Reader(Store(path, create=True))
    try:
        run = RunFields(reader, given, config.rootpath)
    except LedgerError:
        reader.store.close()
        raise
    reader.store.ensure()
    return Recorder(config, reader, run)


def _store_path(config: pytest.Config) -> Path:
    chosen = config.option.ledger_store or os.environ.get("LEDGER_STORE")
    if not chosen and (setting := config.getini("ledger_store")):
        folder = config.inipath.parent if config.inipath else config.rootpath
        chosen = folder / Path(setting).expanduser()
    return find_store(chosen)


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    pairs = {}
    for value in values or []:
        name, equals, text = value.partition("=")
        if not name.strip() or not equals:
            raise InputError(f"{option}: expected NAME=TEXT, got {value!r}")
        pairs[name.strip()] = text
    return pairs


def _quarantined(path: Path) -> Shields:
    with closing(Reader(Store(path))) as reader:
        return {} if reader.is_empty() else shields(reader.session())
