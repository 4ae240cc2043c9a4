"""Terminal-Bench's `results.json`: a run's list of trials, or one trial in its own folder."""

import re
from collections.abc import Iterator

import attrs

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row
from ledger.formats.common import evals, reports
from ledger.sources.source import Source

_TRIAL_NAME = re.compile(r".*?\.(?P<attempt>\d+)-of-\d+\.(?P<run>.+)").fullmatch
_NO_FAILURE_MODE = (None, "unset", "none")


def _fits(document: Json) -> bool:
    trial = document["results"][0] if "results" in document else document
    is_trial = trial.keys() >= {"trial_name", "is_resolved", "failure_mode"}
    return is_trial and "outcome" not in trial


_is_run_or_trial = reports.document_recogniser(r'"is_resolved"\s*:', _fits)


def _recognise(source: Source) -> bool:
    if '"trial_name"' not in source.head or not _is_run_or_trial(source):
        return False
    return not (source.first_object and source.has_several_lines)  # someone's own JSON Lines


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    document = source.outline
    is_run = "results" in document
    subject = _subject(source, is_run, options)
    for number, trial in enumerate(document["results"] if is_run else [document], 1):
        place = f"result {number}"
        with evals.errors_at(source, place):
            fields = {**subject, **_execution(trial), **_verdict(trial)}
        yield place, fields


def _subject(source: Source, is_run: bool, options: ReadOptions) -> Fields:
    anchor = source
    if not is_run and source.origin and len(source.origin.absolute().parents) > 2:
        # A trial's file is RUN/TASK/TRIAL/results.json, so the metadata lies beside TASK.
        anchor = attrs.evolve(source, origin=source.origin.absolute().parents[1])
    with evals.side_file(anchor, "run_metadata.json") as file:
        if file is None:
            evals.warn_of_unknown_model(source, options, "the run's run_metadata.json is absent")
            return {}
        metadata = file.document
    settings = evals.generation_params(metadata.get("agent_kwargs") or {})
    return {
        "model": metadata.get("model_name"),
        "params": {"agent": metadata.get("agent_name"), **settings},
        "labels": {"dataset": metadata.get("dataset_name")},
    }


def _execution(trial: Json) -> Fields:
    """The same for a trial in the run's file and in its own, so that it counts once."""
    name = _TRIAL_NAME(trial.get("trial_name") or "")
    part = trial.get("id") or trial.get("trial_name")
    return {
        "case_id": trial.get("task_id") or trial.get("trial_name") or reports.UNNAMED,
        "run_id": name["run"] if name else part,
        "part": part,
        "repetition": int(name["attempt"]) if name else None,
        **evals.timing(trial.get("trial_started_at"), trial.get("trial_ended_at")),
        "usage": {
            "input_tokens": evals.as_score(trial.get("total_input_tokens")),
            "output_tokens": evals.as_score(trial.get("total_output_tokens")),
        },
    }


def _verdict(trial: Json) -> Fields:
    resolved, mode = trial.get("is_resolved"), trial.get("failure_mode")
    mode = None if mode in _NO_FAILURE_MODE else mode
    if resolved is None:
        return evals.ungradable(mode or "no_score")
    if not isinstance(resolved, bool):
        raise ValueError("is_resolved is neither true, false nor null")
    if resolved:
        return {"outcome": "passed"}
    tests = trial.get("parser_results") or {}
    failed = ", ".join(name for name, status in tests.items() if status != "passed")
    return {"outcome": "failed", "failure_class": mode, "message": failed}


FORMAT = Format(name="terminal-bench", recognise=_recognise, read=_read)
