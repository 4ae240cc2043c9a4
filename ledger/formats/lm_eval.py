"""lm-evaluation-harness's `samples_<task>_<time>.jsonl`: a line for each document and filter."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row, case_name
from ledger.formats.common import evals
from ledger.formats.common.outputs import titled, with_outputs
from ledger.sources.large_json import OBJECTS
from ledger.sources.source import Source

_FILE_NAME = re.compile(
    r"samples_(?P<task>.+)_(?P<time>(?P<day>\d{4}-\d\d-\d\d)T(?P<clock>\d\d-\d\d-\d\d[.\d]*))"
    r"\.(?i:jsonl)"
).fullmatch
_MODEL_IN_ARGUMENTS = re.compile(r"(?:^|,)(?:pretrained|model|engine)=([^,]+)").search
# Older lines have no `metrics`; there, every other key is one.
_NOT_METRICS = frozenset(
    {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
    | {"doc_hash", "prompt_hash", "target_hash"}
)
# A task may list `perplexity` first, which is no share of right answers.
_ACCURACIES = ("acc", "exact_match")


def _recognise(source: Source) -> bool:
    keys = evals.first_line_keys(source) if "doc_id" in source.head else set()
    if source.first_object:
        return keys >= {"doc_id", "filtered_resps"}
    return keys >= {"doc_id", "doc"}


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    task, run = _task_and_run(source, options)
    # The lines of one response lie far apart: all documents under one filter, then the next.
    trials: dict[tuple[str, int], tuple[int, Fields]] = {}
    seen: Counter[tuple[str, str | None]] = Counter()
    for number, line in source.json_lines():
        with evals.errors_at(source, number):
            prefix = task or evals.fingerprint(line.get("doc"))
            case_id = case_name(prefix, evals.identifier(line, "doc_id"))
            scores, settings = _scores(line), evals.generation_params(_generation(line))
        seen[case_id, line.get("filter")] += 1
        count = seen[case_id, line.get("filter")]
        # Older lines do not name their filter, so a document's next line is its next filter.
        filter_name, repetition = (line["filter"], count) if "filter" in line else (count, 1)
        if (case_id, repetition) not in trials:
            params = {**run.get("params", {}), **settings}
            trial = {**run, "case_id": case_id, "repetition": repetition, "params": params}
            trial |= {**evals.graded(_deciding_score(scores, options), options), "scores": {}}
            if options.outputs:
                with evals.errors_at(source, number):
                    trial = _with_outputs(trial, line)
            trials[case_id, repetition] = number, trial
        suffix = "" if filter_name in ("none", 1) else f",{filter_name}"
        named = {name + suffix: score for name, score in scores.items()}
        trials[case_id, repetition][1]["scores"].update(named)
    yield from trials.values()


def _with_outputs(fields: Fields, line: Json) -> Fields:
    """A multiple-choice task has a request for each choice, answered by its log-likelihood."""
    requests = line.get("arguments") or []
    if isinstance(requests, dict):
        requests = [list(request.values()) for request in requests.values()]
    answers = [each[0] if len(each) == 1 else each for each in line.get("resps") or []]
    choices = [request[1] for request in requests if request[1:] and isinstance(request[1], str)]
    if choices:
        said = "\n".join(
            f"{each[0]} {choice}" for choice, each in zip(choices, answers, strict=False)
        )
    else:
        said = titled(enumerate(answers, 1))
    filtered = line.get("filtered_resps")
    return with_outputs(
        fields,
        line.get("doc"),
        input=requests[0][0] if requests else line.get("doc"),
        target=line.get("target"),
        output=said,
        explanation=None if filtered in (None, answers) else f"Filtered to {filtered}",
    )


def _scores(line: Json) -> dict[str, float | None]:
    """A line's metrics, but for those such as BLEU, whose lists have meaning only in sum."""
    names = line.get("metrics") or [name for name in line if name not in _NOT_METRICS]
    return {name: evals.as_score(line[name]) for name in names if type(line[name]) is not list}


def _deciding_score(scores: Mapping[str, float | None], options: ReadOptions) -> float | None:
    # A pass mark over 1 is meant for a metric such as `bleu_max`, and not for `bleu_acc`.
    is_share = options.pass_mark is None or options.pass_mark <= 1
    verdicts = [name for name in scores if is_share and name.endswith("_acc")]
    preferred = (*_ACCURACIES, *verdicts, *scores)
    names = [name for name in preferred if name in scores and name != "perplexity"]
    return scores[names[0]] if names else None


def _generation(line: Json) -> Json:
    """The settings of a generating request. A multiple-choice request has text in their place."""
    requests = line.get("arguments")
    settings = requests.get("gen_args_0", {}).get("arg_1") if isinstance(requests, dict) else None
    return settings if isinstance(settings, dict) else {}


def _task_and_run(source: Source, options: ReadOptions) -> tuple[str | None, Fields]:
    name = _FILE_NAME(source.filename)
    if name is None:
        why = "the file is not named samples_<task>_<time>.jsonl"
        source.warn(None, f"cases are named by their documents' digests, since {why}")
        evals.warn_of_unknown_model(source, options, why)
        return None, {}
    task, results_name = name["task"], f"results_{name['time']}.json"
    with evals.side_file(source, results_name) as side:
        results = side.outline if side else {}
    model = _model(results)
    if model is None:
        evals.warn_of_unknown_model(source, options, f"no {results_name} beside the file names it")
    clock = f"{name['day']}T{name['clock'].replace('-', ':')}"
    return task, {
        "model": model,
        "params": {"num_fewshot": (results.get("n-shot") or {}).get(task)},
        "run_id": name["time"],
        "part": name["time"],
        "started_at": evals.from_unix_time(results.get("date")) or clock,
        "labels": {
            "task": task,
            "task_version": evals.as_setting((results.get("versions") or {}).get(task)),
        },
    }


def _model(results: Json) -> str | None:
    arguments = (results.get("config") or {}).get("model_args") or ""
    if isinstance(arguments, OBJECTS):
        arguments = ",".join(f"{name}={value}" for name, value in arguments.items())
    found = _MODEL_IN_ARGUMENTS(arguments)
    return results.get("model_name") or (found[1] if found else None)


FORMAT = Format(name="lm-eval-samples", recognise=_recognise, read=_read)
