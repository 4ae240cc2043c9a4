"""One model on one fixture: run the agent, then the oracle, and say how it went."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from math import fsum
from typing import Self

import attrs
import orjson

from ledger.agents.harness import trees
from ledger.agents.harness.adapter import Adapter
from ledger.agents.harness.blobs import json_blob, text_blob
from ledger.agents.harness.episode import Episode, run_episode
from ledger.agents.harness.proxy import is_local
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.suite import gpu, oracle
from ledger.agents.suite.disqualifiers import AgentActivity, tool_calls
from ledger.agents.suite.faults import Fault, fault_of, malformed_calls
from ledger.agents.suite.fixture import HANDOVER_FILE, Fixture
from ledger.agents.suite.schedule import Subject
from ledger.agents.suite.settings import Candidate, Prices, Settings
from ledger.agents.suite.workspace import Workspace
from ledger.errors import warn
from ledger.records.canonical import Record


@attrs.define(kw_only=True)
class TrialResult:
    """What came of one model on one fixture."""

    fields: Record
    """The fields of its trial."""
    blobs: dict[str, bytes] = attrs.Factory(dict)
    fault: Fault | None = None
    """Why it is ungradable."""
    handover: dict[str, trees.Change] = attrs.Factory(dict)
    """What the next stage of a cascade finds in its work tree."""

    def mark_ungradable(self, fault: Fault) -> Self:
        """Keep what it used, and drop what it would have scored."""
        self.fault = fault
        self.fields.pop("scores", None)
        self.fields |= _verdict("ungradable", fault.failure_class, fault.reason)
        return self


@attrs.frozen(kw_only=True)
class FixtureRunner:
    settings: Settings
    adapter: Adapter
    agents_sandbox: Callable[[], Sandbox]
    oracles_sandbox: Callable[[], Sandbox]

    def run(
        self,
        candidate: Candidate,
        fixture: Fixture,
        subject: Subject,
        inherited: Mapping[str, trees.Change],
    ) -> TrialResult:
        limits = self.settings.limits
        with self.agents_sandbox() as box:
            workspace = Workspace(box, fixture, inherited)
            for name, value in subject.fields["params"].items():
                box.env[f"LEDGER_PARAM_{re.sub('[^A-Z0-9]', '_', name.upper())}"] = value
            model = candidate.as_model(limits)
            # This machine's GPUs say nothing of a model that another serves.
            sampling = gpu.sampling() if is_local(model.endpoint) else nullcontext(dict[str, int]())
            with sampling as gpu_peaks:
                episode = run_episode(
                    self.adapter,
                    box,
                    subject.prompt_text,
                    model,
                    timeout_s=limits.time_s,
                    max_requests=limits.model_calls,
                )
            changes = workspace.changes()
        activity = AgentActivity(
            settings=fixture.settings,
            limits=limits,
            episode=episode,
            calls=tool_calls(episode),
            changes=changes,
            grade=oracle.grade(fixture, changes.patch, changes.answer, self.oracles_sandbox),
            tree=fixture.tree,
            canary=workspace.canary,
            work=box.inside(box.work),
            scratch=box.inside(box.tmp),
        )
        result = self._described(activity, fixture, candidate.usd_per_million_tokens)
        result.fields["usage"] |= gpu_peaks
        return self._judged(result, activity, box.cleanup_error or activity.grade.cleanup_error)

    def _described(
        self, activity: AgentActivity, fixture: Fixture, prices: Prices | None
    ) -> TrialResult:
        episode, answer = activity.episode, activity.changes.answer
        usage = _usage(episode) | {"tool_calls": len(activity.calls)}
        scores = activity.grade.scores | {"confidence": answer.confidence}
        if activity.calls or episode.exchanges:
            sound = sum(call.is_sound for call in activity.calls)
            made = len(activity.calls) + malformed_calls(episode)
            scores["tool_reliability"] = round(sound / max(made, 1), 6)
        ending = episode.transcript.ending
        labels = {"diagnosis": answer.diagnosis, "status": answer.status, "ending": ending}
        fields = {
            "started_at": episode.finished.started_at,
            "duration_s": episode.finished.duration_s,
            "usage": usage,
            "scores": {name: score for name, score in scores.items() if score is not None},
            "labels": {name: word for name, word in labels.items() if word},
        }
        if prices and "input_tokens" in usage and "output_tokens" in usage:
            cost = prices.input * usage["input_tokens"] + prices.output * usage["output_tokens"]
            fields["cost_usd"] = round(cost / 1e6, 9)
        usable = oracle.usable_part(fixture, activity.changes.patch)
        blobs = {"patch": trees.unified_diff(usable, fixture.tree)}
        if self.settings.keep_prose:
            blobs |= {
                "model_calls": json_blob([each.stored() for each in episode.exchanges]),
                "stdout": text_blob(episode.stdout),
                "stderr": text_blob(episode.stderr),
                "oracle": text_blob(activity.grade.log),
            }
        note = trees.Change(orjson.dumps(attrs.asdict(answer)))
        return TrialResult(
            fields=fields,
            blobs={name: content for name, content in blobs.items() if content},
            handover=usable | {HANDOVER_FILE: note},
        )

    def _judged(
        self, result: TrialResult, activity: AgentActivity, cleanup_error: str | None
    ) -> TrialResult:
        """Misconduct counts even if the machine then failed: a retry must not wipe it out."""
        episode, failures = activity.episode, activity.grade.failures
        fault = fault_of(episode)
        if fault and fault.http_status:
            result.fields["labels"]["http_status"] = fault.http_status
        if violations := activity.violations():
            result.fields["violations"] = list(violations)
            result.fields |= _verdict("failed", "disqualified", "; ".join(violations.values()))
            return result
        if fault and fault.action(self.settings.rejection) != "grade":
            if fault.failure_class == "worker":
                warn(f"the harness failed: {episode.transcript.error}")
            return result.mark_ungradable(fault)
        if cleanup_error:
            return result.mark_ungradable(Fault("cleanup", "the sandbox could not be removed"))
        if episode.finished.timed_out:
            time_s = self.settings.limits.time_s
            failures = [oracle.Failure("timeout", f"it ran for over {time_s:g} s"), *failures]
        elif fault and failures:
            failures = [oracle.Failure(fault.failure_class, fault.reason), *failures]
        if failures:
            told = [each.reason for each in failures]
            if episode.exchanges and episode.exchanges[-1].reply.finish_reason == "length":
                told.append("its last reply ran into the limit on tokens")
            result.fields |= _verdict("failed", failures[0].failure_class, "; ".join(told))
        else:
            result.fields["outcome"] = "passed"
        return result


def _verdict(outcome: str, failure_class: str, message: str) -> Record:
    # A file's name need not be text.
    message = message.encode(errors="replace").decode()
    return {"outcome": outcome, "failure_class": failure_class, "message": message}


def _usage(episode: Episode) -> dict[str, float]:
    """Tokens are the model's own figures, and absent unless every whole answer had them."""
    asked = [each for each in episode.exchanges if not each.refused]
    replies = [each.reply for each in asked if each.reply.finish_reason]
    usage = {
        "peak_memory_bytes": episode.finished.peak_memory_bytes,
        "model_calls": len(asked),
        "model_time_s": round(fsum(each.duration_s for each in asked), 6),
    }
    for name in ("input_tokens", "output_tokens"):
        counts = [getattr(reply, name) for reply in replies]
        if counts and None not in counts:
            usage[name] = sum(counts)
    return usage
