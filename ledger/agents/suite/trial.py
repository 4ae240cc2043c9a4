"""One try of a subject on a fixture. A cascade's stages make one trial together."""

import operator
from collections.abc import Sequence
from math import fsum

from ledger.agents.harness.sandbox import SandboxError
from ledger.agents.suite import gpu
from ledger.agents.suite.faults import Fault, machine_fault
from ledger.agents.suite.fixture import Fixture
from ledger.agents.suite.fixture_runner import FixtureRunner, TrialResult
from ledger.agents.suite.model_memory import ModelMemory
from ledger.agents.suite.schedule import Subject
from ledger.errors import warn
from ledger.process.command import CommandNotStartedError, SupervisorLostError
from ledger.records.canonical import Record
from ledger.records.trial import MAP_FIELDS
from ledger.rules.select.current import parse_condition

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_NUMBERS = ("duration_s", "cost_usd", "scores", "usage", "counts")


def run_trial(
    runner: FixtureRunner, memory: ModelMemory, subject: Subject, fixture: Fixture
) -> TrialResult:
    stages: list[TrialResult] = []
    for candidate in subject.stages:
        try:
            served = memory.load(candidate)
            inherited = stages[-1].handover if stages else {}
            stage = runner.run(candidate, fixture, subject, inherited)
            stage.fields["usage"] |= served
            if on_gpu := served.get("model_gpu_memory_bytes"):
                # A smaller reading missed the model, as when a tunnel leads to its server.
                usage = stage.fields["usage"]
                usage[gpu.PEAK] = max(on_gpu, usage.get(gpu.PEAK, 0))
        except Fault as fault:
            stage = TrialResult(fields={}).mark_ungradable(fault)
        except (OSError, SandboxError, CommandNotStartedError, SupervisorLostError) as error:
            warn(str(error))
            stage = TrialResult(fields={}).mark_ungradable(machine_fault(error))
        labels = stage.fields.setdefault("labels", {})
        if model_digest := memory.digests.get(candidate.name):
            labels["model_digest"] = model_digest
        if candidate.model != candidate.name:
            labels["served_model"] = candidate.model
        if len(subject.stages) > 1:
            labels["stage"] = candidate.name
        stages.append(stage)
        is_final = stage.fault or stage.fields.get("violations")
        if is_final or not any(_holds(each, stage.fields) for each in subject.escalate_if):
            break
    return _joined(stages) if len(subject.stages) > 1 else stages[0]


def _holds(condition: str, fields: Record) -> bool:
    """As `select` reads it when it replays a cascade: a missing number escalates."""
    field, sign, wanted = parse_condition(condition)
    name, _, key = field.partition(".")
    value = fields.get(name, {}).get(key) if name in MAP_FIELDS else fields.get(name)
    if name in _NUMBERS:
        return value is None or bool(_COMPARISONS[sign](value, float(wanted)))
    return bool(_COMPARISONS[sign](str(value) if value is not None else "", wanted))


def _joined(stages: Sequence[TrialResult]) -> TrialResult:
    """The last stage gives the result, and all are paid for."""
    last = stages[-1]
    ran = [each.fields for each in stages if "usage" in each.fields]
    totals = _totals(ran, ("duration_s", "cost_usd"))
    usages = [each["usage"] for each in ran]
    usage = _totals(usages, {name for each in usages for name in each}) | {"stages": len(stages)}
    last.fields |= totals | {"usage": usage, "started_at": stages[0].fields.get("started_at")}
    for number, stage in enumerate(stages[:-1], 1):
        last.blobs |= {f"{name}_{number}": content for name, content in stage.blobs.items()}
    return last


def _totals(parts: Sequence[Record], names: Sequence[str] | set[str]) -> Record:
    """Stages run one after another, so their memory does not add up."""
    totals = {}
    for name in names:
        known = [part[name] for part in parts if name in part]
        if known and name.endswith("_bytes"):
            totals[name] = max(known)
        elif known and (len(known) == len(parts) or not name.endswith("_tokens")):
            totals[name] = round(fsum(known), 9)
    return totals
