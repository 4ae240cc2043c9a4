"""Inspect's logs: one JSON document, or a `.eval` zip of a header and one member per sample."""

import re
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

import attrs

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row, case_name
from ledger.formats.common import evals
from ledger.formats.common.inspect_texts import plan_digest, with_sample_outputs
from ledger.sources.large_json import LISTS, OBJECTS
from ledger.sources.source import Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_HEADER = "header.json"
# All the header there is while a log is being written, or once its writer was killed.
_JOURNAL_HEADER = "_journal/start.json"
# The longer form is a large sample that is stored in chunks.
_IS_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL).fullmatch
# Inspect splits a larger member into several Zstandard frames, of which `zipfile` reads one.
MAX_MEMBER_BYTES = 200 * 2**20
MAX_EXPANSION = 500
_HARMLESS_BYTES = 64 * 2**20
# `zipfile` unpacks all that it takes from the file, so small steps bound the memory.
_STEP_BYTES = 4096
_FIRST_ENTRY = struct.Struct("<4s22xH2x")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, ValueError)


def _recognise_json(source: Source) -> bool:
    if '"eval"' not in source.head:
        return False
    keys = evals.leading_keys(source.head)
    return "eval" in keys and ("plan" in keys or "samples" in keys or '"task_id"' in source.head)


def _read_json(source: Source, options: ReadOptions) -> Iterator[Row]:
    log = source.outline
    return log_rows(source, log, log.get("samples") or [], options)


def _recognise_eval(source: Source) -> bool:
    names = _member_names(source)
    return _JOURNAL_HEADER in names or (_HEADER in names and any(map(_IS_SAMPLE, names)))


def _read_eval(source: Source, options: ReadOptions) -> Iterator[Row]:
    names = _member_names(source)
    header = _HEADER if _HEADER in names else _JOURNAL_HEADER
    members = _json_members(source, [header, *filter(_IS_SAMPLE, names)])
    return log_rows(source, next(members), members, options)


def _member_names(source: Source) -> list[str]:
    """Each name once. A cut zip has lost its index, so it gives only its first name."""
    with source.path.open("rb") as file:
        opening = file.read(_FIRST_ENTRY.size).ljust(_FIRST_ENTRY.size)
        signature, name_bytes = _FIRST_ENTRY.unpack(opening)
        if signature != b"PK\x03\x04":
            return []
        first_name = file.read(name_bytes).decode(errors="replace")
        try:
            with zipfile.ZipFile(file) as archive:
                return list(dict.fromkeys(archive.namelist()))
        except _DAMAGE:
            return [first_name]


def _json_members(source: Source, names: list[str]) -> Iterator[Any]:
    """The named members, parsed. Where a name was written again, the last one holds."""
    place = None
    try:
        with zipfile.ZipFile(source.path) as archive:
            _check_index(archive)
            members = [archive.getinfo(name) for name in names]
            _refuse_bomb(source, members)
            for member in members:
                place = member.filename
                with archive.open(member) as file:
                    data = b"".join(iter(lambda: file.read(_STEP_BYTES), b""))
                yield attrs.evolve(source, name=f"{source.name}/{place}").parse_json(data)
    except _DAMAGE as error:
        raise source.error(place, f"the zip is cut short or damaged: {error}") from None


def _check_index(archive: zipfile.ZipFile) -> None:
    """No checksum covers the index, where a damaged name or length would hide samples."""
    for member in archive.infolist():
        if b"PK\x01\x02" in member.comment:
            raise zipfile.BadZipFile("an entry of its index runs into the next")
        archive.open(member).close()  # compares the name with the member's own


def _refuse_bomb(source: Source, members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        if member.file_size > MAX_MEMBER_BYTES:
            cause = f"it unpacks to {member.file_size:,} bytes, over the limit of 200 MiB"
            raise source.error(member.filename, cause)
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(_HARMLESS_BYTES, MAX_EXPANSION * source.path.stat().st_size):
        cause = f"it unpacks to over {MAX_EXPANSION} times its size, as a zip bomb does"
        raise source.error(None, cause)


def log_rows(
    source: Source, header: Json, samples: Iterable[Json], options: ReadOptions
) -> Iterator[Row]:
    spec = header["eval"]
    if (spec.get("config") or {}).get("log_samples") is False:
        raise source.error(None, "the log holds no samples; run without --no-log-samples")
    run = _run(header)
    if _is_numbered_after_shuffling(spec.get("dataset") or {}):
        cause = "its samples seem to be numbered after shuffling, so that an id changes its meaning"
        options.doubts.note("--name-by input", cause)
    for number, sample in enumerate(samples, 1):
        with evals.errors_at(source, f"sample number {number}"):
            name, epoch = evals.identifier(sample, "id"), evals.ordinal(sample, "epoch")
            if "input" in options.name_by:
                name = _question(sample["input"])
            fields = {
                **run,
                "case_id": case_name(spec["task"], name),
                "repetition": epoch,
                **_execution(sample, spec),
                **_result(sample, spec, options),
                "labels": {**run["labels"], **_sample_labels(sample)},
            }
            if options.outputs:
                fields = with_sample_outputs(fields, sample)
        yield f"sample {name}, epoch {epoch or 1}", fields


def _is_numbered_after_shuffling(dataset: Json) -> bool:
    ids = list(dataset.get("sample_ids") or ())
    return bool(dataset.get("shuffled")) and ids == list(range(1, len(ids) + 1))


def _question(given: Any) -> str:
    """A sample's input as a name. Its messages have ids too, which are new in each run."""
    if isinstance(given, str):
        return evals.shortened(given)
    return evals.as_setting([message.get("content") for message in given]) or ""


def _run(header: Json) -> Fields:
    spec = header["eval"]
    config = {
        **(spec.get("model_generate_config") or {}),
        **((header.get("plan") or {}).get("config") or {}),
    }
    # Newer logs list defaults in `task_args` too, where a new default would split every series.
    arguments = spec.get("task_args_passed", spec.get("task_args")) or {}
    return {
        "model": spec["model"],
        "params": {
            **evals.generation_params(config),
            **{f"task_{name}": evals.as_setting(value) for name, value in arguments.items()},
            "solver": spec.get("solver"),
            "plan": plan_digest(header, config),
        },
        # Not `run_id`, which tasks launched together share and which a retry changes.
        "run_id": spec.get("task_id") or spec.get("run_id"),
        "labels": {
            "task": spec["task"],
            "task_version": spec.get("task_version"),
            # Not `commit_sha`: a retry at a later commit claims the samples that it copied.
            "revision": (spec.get("revision") or {}).get("commit"),
        },
    }


def _execution(sample: Json, spec: Json) -> Fields:
    events = sample.get("events") or []
    started_at = sample.get("started_at") or (events[0].get("timestamp") if events else None)
    usages = list((sample.get("model_usage") or {}).values())
    usages = usages or [(sample.get("output") or {}).get("usage") or {}]
    return {
        # Older samples have no uuid. A task finishes each once, but may break on it in each retry.
        "part": sample.get("uuid") or spec.get("run_id" if sample.get("error") else "task_id"),
        "started_at": started_at or spec.get("created"),
        "duration_s": evals.as_score(sample.get("total_time")),
        "cost_usd": evals.total(usages, "total_cost"),
        "usage": {name: evals.total(usages, name) for name in evals.TOKEN_COUNTS},
        "cached": _is_replay(events),
    }


def _is_replay(events: Iterable[Json]) -> bool:
    """Whether every answer came from the cache. What a scorer asked for does not count."""
    solving = takewhile(lambda event: event.get("type") not in ("scorers", "scorer"), events)
    return {event.get("cache") for event in solving if event.get("event") == "model"} == {"read"}


def _sample_labels(sample: Json) -> Fields:
    return {
        "limit": (sample.get("limit") or {}).get("type"),
        # A count, not trials: a retried log lists the errors of the log before it here too.
        "error_retries": len(sample.get("error_retries") or []) or None,
    }


def _result(sample: Json, spec: Json, options: ReadOptions) -> Fields:
    limit = (sample.get("limit") or {}).get("type")
    if error := sample.get("error"):
        return evals.ungradable("error", error.get("message"))
    if invalidation := sample.get("invalidation"):
        return evals.ungradable("invalidated", invalidation.get("reason"))
    if limit == "operator":
        return evals.ungradable("operator_limit")
    by_scorer = sample.get("scores") or {}
    if "score" in sample and not by_scorer:  # the first version of the log had one scorer
        by_scorer = {"score": sample["score"] or {}}
    scores = {
        name: value
        for scorer, score in by_scorer.items()
        for name, value in _numbers(scorer, score.get("value")).items()
    }
    result = evals.graded(_deciding_score(scores, spec), options)
    if result["outcome"] == "failed" and limit:
        result["failure_class"] = f"{limit}_limit"
    return {**result, "scores": scores}


def _numbers(name: str, value: object) -> dict[str, float | None]:
    """A scorer's value as Inspect's metrics read it. Maps and lists give `name.key`."""
    if isinstance(value, (*OBJECTS, *LISTS)):
        items = value.items() if isinstance(value, OBJECTS) else enumerate(value)
        return {
            f"{name}.{key}": _number(item)
            for key, item in items
            if not isinstance(item, str) or _number(item) is not None
        }
    return {name: _number(value)}


def _number(value: object) -> float | None:
    if isinstance(value, str):
        return _LETTERS.get(value, _WORDS.get(value.lower(), evals.as_score(value)))
    return evals.as_score(value)


def _deciding_score(scores: Mapping[str, float | None], spec: Json) -> float | None:
    """The task's headline score, else the first value of its first scorer."""
    headline = spec.get("headline_metric") or {}
    scorers = [scorer["name"].rpartition("/")[2] for scorer in spec.get("scorers") or []]
    scorer = headline.get("scorer") or (scorers[0] if scorers else None)
    names = [name for name in scores if scorer in (None, name, name.partition(".")[0])]
    if not names and not any(name.partition(".")[0] in scorers for name in scores):
        names = list(scores)  # scored by a solver, or afterwards by a scorer of another name
    chosen = [name for name in names if name.partition(".")[2] == headline.get("score")] or names
    return scores[chosen[0]] if chosen else None


JSON_FORMAT = Format(name="inspect-json", recognise=_recognise_json, read=_read_json)
EVAL_FORMAT = Format(name="inspect-eval", recognise=_recognise_eval, read=_read_eval)
