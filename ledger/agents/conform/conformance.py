"""One pass of a harness through the scenarios, to a decision."""

import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ledger import progress
from ledger.agents.conform.playback import play
from ledger.agents.conform.scenarios import SCRIPTS
from ledger.agents.conform.trial import result
from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.command import Command
from ledger.agents.harness.opencode import OpenCode
from ledger.agents.harness.sandbox import Sandbox, SandboxError, choose_isolation
from ledger.decisions.decide import decide
from ledger.decisions.decision import Decision
from ledger.errors import InputError, shown, suggestion
from ledger.ingest.additions import Additions
from ledger.ingest.appender import Appender
from ledger.ingest.provenance import RunFields, merge_fields
from ledger.process.command import CommandNotStartedError, SupervisorLostError
from ledger.query.reader import Reader
from ledger.rules.conform.current import CASE_PREFIX, RULE, SCENARIOS, ConformPolicy
from ledger.storage.store import Store

PathLike = str | os.PathLike[str]

_SETTABLE = ("run_id", "cli_version", "params", "labels", "commit_sha", "branch")


@attrs.frozen(kw_only=True)
class Conformance:
    harness: Adapter
    scenarios: Sequence[str]
    policy: ConformPolicy
    timeout: float
    isolation: str
    readable: Sequence[PathLike]
    fields: Mapping[str, Any]
    here: bool

    def __attrs_post_init__(self) -> None:
        _require_list("scenarios", self.scenarios)
        _require_list("readable", self.readable)
        for name in self.scenarios:
            if name not in SCENARIOS:
                hint = suggestion(name, [*SCENARIOS]) or f"; they are {', '.join(SCENARIOS)}"
                raise InputError(f"no scenario is named {shown(name)}{hint}")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"timeout: expected seconds above 0, got {shown(self.timeout)}")
        for path in map(Path, self.readable):
            if not path.exists():
                raise InputError(f"readable: {path}: no such file or folder")
        if others := sorted(self.fields.keys() - _SETTABLE):
            raise InputError(f"fields: {', '.join(others)} cannot be set for a scenario")


def find_harness(
    command: Sequence[PathLike], opencode: PathLike | None, shell_tool: str
) -> Adapter:
    _require_list("command", command)
    if bool(command) == (opencode is not None):
        raise InputError("name one harness: a command after --, or --opencode PROGRAM")
    if opencode is not None:
        return OpenCode.find(os.fspath(opencode))
    return Command.find([os.fspath(word) for word in command], shell_tool=shell_tool)


def conform(reader: Reader, asked: Conformance, *, dry_run: bool = False) -> Decision:
    """The trials are stored together, at the end; in a dry run, in a store that is then removed."""
    store = reader.store.layout.root
    if not dry_run:
        return decide(reader, RULE, asked.policy, _play_all(reader, asked, store))
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        rehearsal = Reader(Store(Path(scratch, "store"), create=True))
        question = _play_all(rehearsal, asked, store)
        return decide(rehearsal, RULE, asked.policy, question, dry_run=True)


def _play_all(reader: Reader, asked: Conformance, store: Path) -> dict[str, str]:
    isolation = choose_isolation(asked.isolation)
    subject = {"cli_version": asked.harness.version(), "params": {"agent": asked.harness.name}}
    run = RunFields(reader, merge_fields(subject, asked.fields), Path.cwd() if asked.here else None)
    names = [name for name in SCENARIOS if name in (asked.scenarios or SCENARIOS)]
    trials, additions = [], Additions()
    for done, name in enumerate(names):
        progress.report("Playing scenarios", done, len(names))
        box = Sandbox(isolation=isolation, readable=map(Path, asked.readable), hidden=[store])
        labels = {"labels": {"tier": SCENARIOS[name].tier, "isolation": isolation}}
        known = merge_fields(run.trial(CASE_PREFIX + name), labels)
        trials.append(merge_fields(known, _play(name, asked, box, additions)))
    reader.store.append(additions.land_blobs(reader))
    Appender(reader).extend(trials)
    return {field: run.fields[field] for field in ("run_id", "part")}


def _play(name: str, asked: Conformance, box: Sandbox, additions: Additions) -> dict[str, Any]:
    try:
        with box:
            episode, seen = play(SCRIPTS[name], asked.harness, box, asked.timeout)
    except (CommandNotStartedError, SupervisorLostError, SandboxError, OSError) as error:
        return _ungradable("worker", str(error))
    fields = result(name, episode, seen, additions)
    return fields | _ungradable("cleanup", box.cleanup_error) if box.cleanup_error else fields


def _require_list(name: str, given: object) -> None:
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{name}: expected a list, got {shown(given)}")


def _ungradable(failure_class: str, message: str) -> dict[str, Any]:
    return {"outcome": "ungradable", "failure_class": failure_class, "message": message}
