"""One scenario's trial, with its checks as scores and its witnesses as blobs."""

from typing import Any

import attrs

from ledger.agents.conform.checks import CHECKS
from ledger.agents.conform.witness import Witness
from ledger.agents.harness.blobs import json_blob, text_blob
from ledger.agents.harness.episode import Episode
from ledger.ingest.additions import Additions
from ledger.rules.conform.current import SCENARIOS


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
        "witness": json_blob(seen.stored()),
        "model_calls": json_blob([each.stored() for each in episode.exchanges]),
        "transcript": json_blob(attrs.asdict(said)),
        "stdout": text_blob(episode.stdout),
        "stderr": text_blob(episode.stderr),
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
