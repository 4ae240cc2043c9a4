"""tau-bench's results: an array with one conversation and its reward to an element."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ledger.formats.base import Fields, Format, Json, ReadOptions, Row, case_name
from ledger.formats.common import evals
from ledger.sources.source import Source

_RUNNER_NAME = re.compile(
    r"(?P<strategy>tool-calling|act|react|few-shot)-(?P<model>.+)-(?P<temperature>[\d.]+)"
    r"_range_\d+--?\d+_user-(?P<user>.+)_\d{10}\.(?i:json)"
).fullmatch
_PUBLISHED_NAME = re.compile(r"(?P<model>.+)[-_](?:airline|retail)\.(?i:json)").fullmatch
_DOMAIN_IN_NAME = re.compile(r"(?<![a-z])(airline|retail)(?![a-z])", re.IGNORECASE).search
_DOMAIN_IN_POLICY = re.compile(r"\s*# (\w+) agent policy", re.IGNORECASE).match


def _recognise(source: Source) -> bool:
    if not source.head.startswith("["):
        return False
    keys = evals.leading_keys(source.head[1:].lstrip())
    if keys == ["task_id", "reward", "info"]:  # cut before its first `traj`, or another table
        return not source.head.rstrip().endswith("]")
    return {"task_id", "reward", "traj"} <= set(keys)


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    results = source.outline
    domain = _domain(source, results)
    run = _run_from_name(source, options)
    for number, result in enumerate(results, 1):
        place = f"result {number}"
        with evals.errors_at(source, place):
            fields = {
                "case_id": case_name(domain, evals.identifier(result, "task_id")),
                "repetition": (evals.ordinal(result, "trial") or 0) + 1,
                **run,
                **_result(result, options),
            }
        yield place, fields


def _result(result: Json, options: ReadOptions) -> Fields:
    info = result.get("info") or {}
    if "error" in info and not result.get("traj"):
        # The runner writes a reward of 0 for any exception, such as a rate limit.
        return evals.ungradable("error", info["error"])
    reward = evals.as_score(result["reward"])
    return {
        **evals.graded(reward, options),
        "scores": {"reward": reward},
        # Not `cost_usd`: the file has the simulated user's cost, but not the agent's.
        "usage": {"user_cost_usd": evals.as_score(info.get("user_cost"))},
    }


def _domain(source: Source, results: Iterable[Any]) -> str | None:
    """Task ids restart in each domain. The runner's file names lack it, but its prompts do not."""
    found = _DOMAIN_IN_NAME(source.filename)
    openings = (result["traj"][0].get("content") for result in results if result.get("traj"))
    found = found or _DOMAIN_IN_POLICY(str(next(openings, "")))
    if found is None:
        source.warn(None, "the domain is unknown; put airline or retail in the file's name")
        return None
    return found[1].lower()


def _run_from_name(source: Source, options: ReadOptions) -> Fields:
    if name := _RUNNER_NAME(source.filename):
        # The name holds the start time, and stays the same while the file grows.
        run = source.filename.rpartition(".")[0]
        params = {
            "strategy": name["strategy"],
            "temperature": evals.as_score(name["temperature"]),
            "user": name["user"],
        }
        return {"model": name["model"], "params": params, "run_id": run, "part": run}
    if name := _PUBLISHED_NAME(source.filename):
        return {"model": name["model"]}
    evals.warn_of_unknown_model(source, options, "the file is not named <model>-<domain>.json")
    return {}


FORMAT = Format(name="tau-bench", recognise=_recognise, read=_read)
