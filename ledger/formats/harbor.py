"""Harbor's `result.json`: one trial in its own folder, or a job that may list its trials."""

from collections.abc import Iterator

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row
from ledger.formats.common import evals, reports
from ledger.sources.source import Source

_is_trial_or_job = reports.document_recogniser(
    r'"(?:task_checksum|n_total_trials)"\s*:',
    lambda document: (
        document.keys() >= {"task_name", "trial_name", "task_checksum", "agent_info"}
        or document.keys() >= {"n_total_trials", "stats"}
    ),
)


def _recognise(source: Source) -> bool:
    """A job's file that has only totals is read just to tell the user who named it."""
    if not _is_trial_or_job(source) or "case_id" in source.first_object:
        return False
    if source.first_object and source.has_several_lines:
        return False  # someone's own JSON Lines
    return source.explicit or '"task_checksum"' in source.head or "trial_results" in source.outline


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    document = source.outline
    trials = document.get("trial_results") if "n_total_trials" in document else [document]
    if not trials:
        source.warn(None, "this has only the job's totals; import the job's folder")
    for number, trial in enumerate(trials or [], 1):
        place = f"trial {number}"
        with evals.errors_at(source, place):
            fields = {**_execution(trial), **_subject(trial), **_verdict(trial, options)}
        yield place, fields


def _execution(trial: Json) -> Fields:
    """The same for a trial in the job's file and in its own, so that it counts once."""
    part = trial.get("id") or trial.get("trial_name")
    # A trial of several steps has the agent's figures on each step.
    steps = [trial] if trial.get("agent_result") else trial.get("step_results") or []
    results = [step.get("agent_result") or {} for step in steps]
    return {
        "case_id": trial.get("task_name") or reports.UNNAMED,
        "run_id": (trial.get("config") or {}).get("job_id") or part,
        "part": part,
        **evals.timing(trial.get("started_at"), trial.get("finished_at")),
        "cost_usd": evals.total(results, "cost_usd"),
        "usage": {
            "input_tokens": evals.total(results, "n_input_tokens"),
            "output_tokens": evals.total(results, "n_output_tokens"),
        },
        "labels": {"dataset": trial.get("source")},
    }


def _subject(trial: Json) -> Fields:
    agent = trial.get("agent_info") or {}
    model = agent.get("model_info") or {}
    settings = ((trial.get("config") or {}).get("agent") or {}).get("kwargs") or {}
    return {
        "model": "/".join(filter(None, (model.get("provider"), model.get("name")))) or None,
        "cli_version": agent.get("version") if agent.get("version") != "unknown" else None,
        "params": {"agent": agent.get("name"), **evals.generation_params(settings)},
    }


def _verdict(trial: Json, options: ReadOptions) -> Fields:
    steps = [trial, *(trial.get("step_results") or [])]
    exception: Json = next(filter(None, (step.get("exception_info") for step in steps)), {})
    kind, message = exception.get("exception_type"), exception.get("exception_message")
    rewards = (trial.get("verifier_result") or {}).get("rewards")
    # Harbor disowns a reward that was earned while, say, the model's API was down.
    if not rewards or trial.get("reward_valid") is False:
        return evals.ungradable(kind or "no_score", message)
    scores = {name: evals.as_score(value) for name, value in rewards.items()}
    deciding = "reward" if "reward" in scores else next(iter(scores))
    verdict = evals.graded(scores[deciding], options)
    if verdict["outcome"] == "failed":
        verdict |= {"failure_class": kind, "message": message}
    return {**verdict, "scores": scores}


FORMAT = Format(name="harbor", recognise=_recognise, read=_read)
