"""SWE-bench's run report, `<model>.<run id>.json`: lists of instance ids by verdict."""

import re
from collections.abc import Iterator

from ledger.errors import shown
from ledger.formats.base import Fields, Format, ReadOptions, Row
from ledger.formats.common.evals import leading_keys, ungradable, warn_of_unknown_model
from ledger.sources.large_json import LISTS
from ledger.sources.source import Source

# Model names often hold a dot (`gpt-4.1`); run ids seldom do.
_FILE_NAME = re.compile(r"(?P<model>.+)\.(?P<run>[^.]+)\.(?i:json)").fullmatch
_INSTANCE = re.compile(r"(?:instance_)?([\w.-]+?)__([\w.-]+?)-(?:\d+|[0-9a-f]{40}.*)").fullmatch
# `submitted_ids` and `incomplete_ids` name instances that never ran.
_VERDICTS: dict[str, Fields] = {
    "resolved_ids": {"outcome": "passed"},
    "unresolved_ids": {"outcome": "failed"},
    "empty_patch_ids": {"outcome": "failed", "failure_class": "empty_patch"},
    "error_ids": ungradable("error"),
}


def repository_label(instance_id: str) -> Fields:
    """Instances of one repository pass and fail together, so it is what clusters them."""
    found = _INSTANCE(instance_id)
    return {"labels": {"repo": f"{found[1]}/{found[2]}"}} if found else {}


def _recognise(source: Source) -> bool:
    if "resolved_i" not in source.head and "submitted_instances" not in source.head:
        return False
    if '"trial_name"' in source.head and ".2-of-" in source.head:
        return False  # Terminal-Bench has the same lists, and with attempts they repeat a task
    keys = set(leading_keys(source.head))
    has_totals = keys >= {"total_instances", "submitted_instances"}
    return has_totals or keys >= {"resolved_ids", "unresolved_ids"}


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report = source.outline
    if "resolved_ids" not in report:
        raise source.error(None, "the report has totals, but no resolved_ids to name its cases")
    if '"trial_name"' in source.head:
        source.warn(None, "only the lists of ids are read; --from terminal-bench reads its trials")
    run = _run_from_name(source, options)
    listed_in: dict[str, str] = {}
    for key, verdict in _VERDICTS.items():
        instances = report.get(key, [])
        if not isinstance(instances, LISTS):
            raise source.error(key, f"expected a list of instance ids, got {shown(instances)}")
        for instance in instances:
            if instance in listed_in:
                raise source.error(key, f"{shown(instance)} is already in {listed_in[instance]}")
            listed_in[instance] = key
            yield key, {"case_id": instance, **repository_label(str(instance)), **run, **verdict}


def _run_from_name(source: Source, options: ReadOptions) -> Fields:
    name = _FILE_NAME(source.filename)
    if name is None:
        warn_of_unknown_model(source, options, "the file is not named <model>.<run id>.json")
        return {"model": None}
    # The harness evaluates an instance once per run id, however often it rewrites the report.
    return {"model": name["model"].replace("__", "/"), "run_id": name["run"], "part": name["run"]}


FORMAT = Format(name="swe-bench", recognise=_recognise, read=_read)
