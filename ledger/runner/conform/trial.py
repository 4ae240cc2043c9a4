"""One scenario's trial, with its checks as scores and its witnesses as blobs."""

from typing import Any

import attrs
import orjson

from ledger.decisions.conform.suite import SCENARIOS
from ledger.ingest.inputs import Additions
from ledger.records.scrub import scrub_prose
from ledger.runner.conform.checks import CHECKS
from ledger.runner.conform.witness import Witness
from ledger.runner.harness.episode import Episode

_MOST_DEPTH = 100  # orjson reads deeper than it writes


def faults(name: str, episode: Episode, seen: Witness) -> dict[str, str | None]:
    """Each check's first fault. In a scenario that was not exercised, no other check is made."""
    if fault := next(CHECKS["exercised"](episode, seen), None):
        return {"exercised": fault}
    return {check: next(CHECKS[check](episode, seen), None) for check in SCENARIOS[name].checks}


def result(name: str, episode: Episode, seen: Witness, additions: Additions) -> dict[str, Any]:
    """The trial's fields. Its blobs go to `additions`."""
    checked, said, finished = faults(name, episode, seen), episode.transcript, episode.finished
    failed = {check: fault for check, fault in checked.items() if fault}
    documents = {
        "witness": _json(seen.stored()),
        "model_calls": _json([each.stored() for each in episode.exchanges]),
        "transcript": _json(attrs.asdict(said)),
        "stdout": scrub_prose(episode.stdout.decode(errors="replace")).encode(),
        "stderr": scrub_prose(episode.stderr.decode(errors="replace")).encode(),
    }
    fields = {
        "outcome": "failed" if failed else "passed",
        "started_at": finished.started_at,
        "duration_s": finished.duration_s,
        "scores": {check: int(fault is None) for check, fault in checked.items()},
        "usage": {"peak_memory_bytes": finished.peak_memory_bytes},
        "labels": {"ending": said.ending, "http_status": said.http_status},
        "artifacts": {
            title: additions.blob(content) for title, content in documents.items() if content
        },
    }
    if not failed:
        return fields
    return fields | {
        "failure_class": "not-exercised" if "exercised" in failed else "nonconforming",
        "message": "\n".join(f"{check}: {fault}" for check, fault in failed.items()),
    }


def _json(value: object) -> bytes:
    return orjson.dumps(_scrubbed(value), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _scrubbed(value: object, depth: int = 0) -> object:
    """Text by text, so that the document stays JSON."""
    if isinstance(value, dict | list) and depth > _MOST_DEPTH:
        return "…"
    if isinstance(value, dict):
        return {key: _scrubbed(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, depth + 1) for item in value]
    return scrub_prose(value) if isinstance(value, str) else value
