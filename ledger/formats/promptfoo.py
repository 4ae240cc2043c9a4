"""promptfoo's JSON output: one result for each test, prompt and provider."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ledger.formats.base import Fields, Format, Json, PromptText, ReadOptions, Row, case_name
from ledger.formats.common import evals
from ledger.formats.common.outputs import titled, with_outputs
from ledger.sources.large_json import LISTS, OBJECTS
from ledger.sources.source import Place, Source

_PROVIDER_ERROR = 2
# promptfoo writes these into `vars` itself, anew in each run.
_RUNTIME_VARS = ("sessionId", "sessionIds", "_conversation")


class _Name(NamedTuple):
    description: str
    variables: str
    assertions: str


def _recognise(source: Source) -> bool:
    head = source.head
    has_results = all(key in head for key in ('"prompt"', '"vars"', '"success"'))
    if '"evalId"' not in head and not has_results:
        return False
    keys = evals.leading_keys(head)
    if "evalId" in keys:
        return "results" in keys or "config" in keys
    # Without an id, only the names of promptfoo's own fields tell it from a table.
    return "results" in keys and any(
        key in head for key in ('"gradingResult"', '"testCase"', '"successes"', '"display"')
    )


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    output = source.outline
    summary = output["results"] if isinstance(output["results"], OBJECTS) else output
    results, config = summary["results"], output.get("config") or {}
    run = {
        "run_id": output.get("evalId"),
        "started_at": summary.get("timestamp"),
        "labels": {"suite": evals.as_setting(config.get("description"))},
    }

    def placed_results() -> Iterator[tuple[Place, Json]]:
        return ((f"result {number}", result) for number, result in enumerate(results, 1))

    subjects = Subjects(_columns(summary), config.get("providers"))
    for place, fields in rows(source, placed_results, subjects, options):
        yield place, run | fields


def _columns(summary: Json) -> list[Json]:
    table = summary.get("table")
    head = (table.get("head") or {}) if isinstance(table, OBJECTS) else {}
    # In the first version, a column is just its template.
    return [
        {"raw": column, "display": column} if isinstance(column, str) else column
        for column in summary.get("prompts") or head.get("prompts") or []
    ]


def rows(
    source: Source,
    results: Callable[[], Iterable[tuple[Place, Json]]],
    subjects: "Subjects",
    options: ReadOptions,
) -> Iterator[Row]:
    """The `results` are read twice, since the name and number of each depend on the others."""
    names, subject_names, test_indexes, has_models = [], [], [], True
    for place, result in results():
        with evals.errors_at(source, place):
            names.append(_name(result))
            subject_names.append(sys.intern(repr(subjects.of(result))))
            test_indexes.append(evals.ordinal(result, "testIdx") or 0)
            has_models &= bool(result.get("provider"))
    if not has_models:
        evals.warn_of_unknown_model(source, options, "this version of promptfoo does not write it")
    case_ids = _case_ids(names)
    repetitions = _repetitions(list(zip(case_ids, subject_names, strict=True)), test_indexes)
    numbered = zip(results(), case_ids, repetitions, strict=True)
    for (place, result), case_id, repetition in numbered:
        with evals.errors_at(source, place):
            execution = {"case_id": case_id, "part": result.get("id"), "repetition": repetition}
            fields = subjects.of(result) | execution | _result(result)
            if options.outputs:
                fields = _with_outputs(fields, result)
        yield place, fields


def _repetitions(series: list[tuple[str, str]], test_indexes: list[int]) -> list[int]:
    """Results stand in finishing order; `--repeat` gives each repeat the next test index."""
    seen: Counter[tuple[str, str]] = Counter()
    repetitions = [0] * len(series)
    for index in sorted(range(len(series)), key=lambda index: test_indexes[index]):
        seen[series[index]] += 1
        repetitions[index] = seen[series[index]]
    return repetitions


def _with_outputs(fields: Fields, result: Json) -> Fields:
    grading = result.get("gradingResult") or {}
    reasons = (
        ((part.get("assertion") or {}).get("type"), part.get("reason"))
        for part in grading.get("componentResults") or [grading]
    )
    return with_outputs(
        fields,
        (result.get("testCase") or {}).get("metadata"),
        input=(result.get("prompt") or {}).get("raw"),
        output=(result.get("response") or {}).get("output"),
        explanation=titled(reasons),
    )


def _case_ids(names: list[_Name]) -> list[str]:
    """The description; then the variables, then the assertions, as far as tests need to differ."""
    kinds_of_assertions = Counter((name.description, name.variables) for name in set(names))
    kinds_of_variables = Counter(description for description, _ in kinds_of_assertions)

    def case_id(description: str, variables: str, assertions: str) -> str:
        needs_variables = not description or kinds_of_variables[description] > 1
        is_nameless = not description and not variables
        needs_assertions = is_nameless or kinds_of_assertions[description, variables] > 1
        return case_name(
            description,
            variables if needs_variables else None,
            assertions if needs_assertions else None,
        )

    return [case_id(*name) for name in names]


def _name(result: Json) -> _Name:
    test = result.get("testCase") or {}
    variables = test.get("vars", result.get("vars")) or {}
    spelt = ", ".join(
        f"{name}={evals.as_setting(value)}"
        for name, value in sorted(variables.items())
        if name not in _RUNTIME_VARS and not name.startswith("__")
    )
    description = test.get("description") or result.get("description") or ""
    return _Name(description, evals.shortened(spelt), evals.fingerprint(test.get("assert") or []))


class Subjects:
    """The model, settings and prompt of each column of promptfoo's table."""

    def __init__(self, columns: list[Json], providers: object) -> None:
        self._columns = columns
        self._providers = list(providers) if isinstance(providers, LISTS) else []

    def of(self, result: Json) -> Fields:
        provider = result.get("provider") or {}
        model, label = provider.get("id"), provider.get("label") or None
        column, twins_before = self._column(result)
        params = {
            **evals.generation_params(self._config(model, label, twins_before)),
            "provider": label if label != model else None,
            # One provider listed twice without labels: only the order tells them apart.
            "provider_number": twins_before + 1 if twins_before else None,
        }
        name = _prompt_name(column or result.get("prompt") or {})
        if column and isinstance(column.get("raw"), str):
            prompt = PromptText(evals.shortened(name or "prompt"), column["raw"])
            return {"model": model, "params": params, "prompt": prompt}
        params["prompt"] = evals.as_setting(result.get("promptId") or name)
        return {"model": model, "params": params}

    def _column(self, result: Json) -> tuple[Json | None, int]:
        """The result's column, which has the template, and how many like it come before."""
        index = evals.ordinal(result, "promptIdx")
        if index is not None and 0 <= index < len(self._columns):
            marks = [(c.get("provider"), c.get("id"), c.get("raw")) for c in self._columns]
            return self._columns[index], marks[:index].count(marks[index])
        name = _prompt_name(result.get("prompt") or {})
        return next((c for c in self._columns if name and _prompt_name(c) == name), None), 0

    def _config(self, model: str | None, label: str | None, twins_before: int) -> Json:
        configs = [
            (provider.get("config") or {}) if isinstance(provider, OBJECTS) else {}
            for provider in self._providers
            if _id_and_label(provider) == (model, label)
        ]
        return configs[twins_before] if twins_before < len(configs) else {}


def _id_and_label(provider: object) -> tuple[object, object]:
    if isinstance(provider, OBJECTS):
        return provider.get("id"), provider.get("label") or None
    return provider, None


def _prompt_name(prompt: Json) -> str | None:
    return prompt.get("label") or prompt.get("display")


def _result(result: Json) -> Fields:
    response = result.get("response") or {}
    tokens = response.get("tokenUsage") or {}
    latency = evals.as_score(result.get("latencyMs"))
    return {
        **_verdict(result),
        "cached": response.get("cached") is True,
        "duration_s": None if latency is None else latency / 1000,
        "cost_usd": evals.as_score(result.get("cost")),
        "usage": {
            "input_tokens": evals.as_score(tokens.get("prompt")),
            "output_tokens": evals.as_score(tokens.get("completion")),
            "total_tokens": evals.as_score(tokens.get("total")),
        },
    }


def _verdict(result: Json) -> Fields:
    grading = result.get("gradingResult") or {}
    error = result.get("error")
    if evals.ordinal(result, "failureReason") == _PROVIDER_ERROR:
        return evals.ungradable("error", error)
    has_output = (result.get("response") or {}).get("output") is not None
    # Failed assertions set `error` too, so before `failureReason` the sign was no grading.
    if error and not grading and "failureReason" not in result and not has_output:
        return evals.ungradable("error", error)
    named = result.get("namedScores") or {}
    scores = {name: evals.as_score(value) for name, value in named.items()}
    scores["score"] = evals.as_score(result.get("score"))
    if not isinstance(result["success"], bool):
        raise ValueError("success is neither true nor false")
    if result["success"]:
        return {"outcome": "passed", "scores": scores}
    if _only_graders_failed(grading):
        return evals.ungradable("grader_error", error)
    message = error or grading.get("reason")
    return {"outcome": "failed", "scores": scores, "failure_class": "assertion", "message": message}


def _only_graders_failed(grading: Json) -> bool:
    """Whether each failed assertion is one whose judge could not be reached or understood."""
    failed = [part for part in grading.get("componentResults") or [] if not part.get("pass")]
    return bool(failed) and all((part.get("metadata") or {}).get("graderError") for part in failed)


FORMAT = Format(name="promptfoo", recognise=_recognise, read=_read)
