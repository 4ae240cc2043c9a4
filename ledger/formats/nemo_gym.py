"""NeMo Gym's rollouts, `<stem>.jsonl`, and the attempts that broke, `<stem>_failures.jsonl`."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row, case_name
from ledger.formats.common import evals
from ledger.sources.source import Place, Source

_FAILURES = "_failures.jsonl"


class _Attempt(NamedTuple):
    """The little that is kept of a line until both files have been read."""

    line: int
    agent: str | None
    task: int | None
    question: str | None
    rollout: int | None
    number: int
    response: str | None
    """For a file's first response, if it has an id and a time: a digest that no other run has."""
    subject: Fields
    result: Fields


def _recognise(source: Source) -> bool:
    first = source.first_object
    if first:
        # The collector's input files have the request too, but no response.
        is_rollout = "responses_create_params" in first and "response" in first
        return is_rollout or "_ng_failure_class" in first
    return bool(evals.first_line_keys(source) & {"responses_create_params", "_ng_failure_class"})


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    """Either file is read with the other, so that a failure has one key however it arrives."""
    is_failures_file = source.filename.endswith(_FAILURES)
    stem = source.filename.removesuffix(_FAILURES if is_failures_file else ".jsonl")
    own = _attempts(source, options)
    with evals.side_file(source, stem + (".jsonl" if is_failures_file else _FAILURES)) as side:
        other = _attempts(side, options) if side else []
        first_file = side if side and other and is_failures_file else source
        failures, rollouts = (own, other) if is_failures_file else (other, own)
        # A resumed collection appends to its files, so its first response outlasts their digest.
        run_id = (rollouts[0].response if rollouts else None) or first_file.digest
    places: list[Place] = [
        failure.line if is_failures_file else f"line {failure.line} of {stem}{_FAILURES}"
        for failure in failures
    ]
    if not is_failures_file:
        places += [rollout.line for rollout in rollouts]
    if not any(attempt.subject["model"] for attempt in own + other):
        evals.warn_of_unknown_model(source, options, "no response names it")
    return zip(places, _trials(failures, rollouts, run_id), strict=False)


def _trials(failures: list[_Attempt], rollouts: list[_Attempt], run_id: str) -> Iterator[Fields]:
    """A trial for each attempt, in order. Attempts that broke early borrow what they lack."""
    answered = [a for a in reversed(rollouts + failures) if a.subject["model"]]
    subjects = {key: a.subject for a in answered for key in (None, a.agent, (a.agent, a.task))}
    asked = {a.task: a for a in reversed(rollouts + failures) if a.question}
    repeats: Counter[str] = Counter()
    next_retry: dict[tuple[str, int], int] = {}
    for attempt in failures + rollouts:
        known = attempt if attempt.question else asked.get(attempt.task, attempt)
        case_id = case_name(known.agent or "task", known.task, known.question)
        repeats[case_id] += 1
        repetition = repeats[case_id] if attempt.rollout is None else attempt.rollout + 1
        # Older collectors do not number attempts, and only their order tells.
        retry = max(attempt.number, next_retry.get((case_id, repetition), 0))
        next_retry[case_id, repetition] = retry + 1
        subject = attempt.subject
        if not subject["model"]:
            by_agent = subjects.get(known.agent, subject)
            subject = subjects.get((known.agent, known.task), by_agent)
        yield {
            "case_id": case_id,
            **subject,
            "run_id": run_id,
            "part": run_id,
            "repetition": repetition,
            "retry": retry,
            **attempt.result,
            "labels": {"agent": known.agent},
        }


def _attempts(source: Source, options: ReadOptions) -> list[_Attempt]:
    attempts: list[_Attempt] = []
    for number, line in source.json_lines():
        if "response" not in line and "reward" not in line and "_ng_failure_class" not in line:
            raise source.error(number, "expected a rollout, with a response and a reward")
        with evals.errors_at(source, number):
            attempts.append(_attempt(number, line, options, is_first=not attempts))
    return attempts


def _attempt(number: int, line: Json, options: ReadOptions, *, is_first: bool) -> _Attempt:
    request = line.get("responses_create_params") or {}
    response = line.get("response") or {}
    task = evals.ordinal(line, "_ng_task_index")
    started_at = evals.from_unix_time(response.get("created_at"))
    effort = (request.get("reasoning") or {}).get("effort")
    names_run = is_first and response.get("id") and started_at
    return _Attempt(
        line=number,
        agent=(line.get("agent_ref") or {}).get("name"),
        task=task,
        question=_question(request.get("input"), is_indexed=task is not None),
        rollout=evals.ordinal(line, "_ng_rollout_index"),
        number=evals.ordinal(line, "_ng_attempt_index") or 0,
        response=evals.fingerprint(response) if names_run else None,
        subject={
            "model": response.get("model") or request.get("model"),
            "params": evals.generation_params({**request, "reasoning_effort": effort}),
        },
        result={
            **_verdict(line, options),
            "started_at": started_at,
            "usage": evals.token_usage(response.get("usage")),
        },
    )


def _question(messages: object, *, is_indexed: bool) -> str | None:
    """A digest that keeps equal task indices of different datasets apart."""
    if isinstance(messages, list):
        asked = [item.get("content") for item in messages if item.get("role") == "user"]
        # An environment may add its own first move, which differs from rollout to rollout.
        messages = asked[0] if asked and is_indexed else asked
    return evals.fingerprint(messages) if messages else None


def _verdict(line: Json, options: ReadOptions) -> Fields:
    failure_class = line.get("_ng_failure_class") or line.get("failure_kind")
    message = line.get("_ng_failure_message") or line.get("failure_reason")
    if line.get("_ng_failure_counts_as_zero"):
        failed = {"outcome": "failed", "failure_class": failure_class, "message": message}
        return {**failed, "scores": {"reward": 0}}
    if "_ng_failure_class" in line and failure_class:
        return evals.ungradable(failure_class, message)
    if line.get("mask_sample") or line.get("evaluation_completed") is False:
        return evals.ungradable(failure_class or "masked", message)
    if line.get("verification_skipped"):
        return evals.ungradable("verification_skipped", message)
    reward = evals.as_score(line.get("reward"))
    return {**evals.graded(reward, options), "scores": {"reward": reward}}


FORMAT = Format(name="nemo-gym", recognise=_recognise, read=_read)
