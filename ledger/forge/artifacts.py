"""The artifacts of a repository's GitHub Actions runs, and what is known of those runs."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ledger.errors import InputError
from ledger.forge.client import Client, ForgeError, suppress_status
from ledger.records.times import parse_time

# These run the repository's own code. Others, such as a comment, may check out a stranger's.
_OWN_CODE_EVENTS = frozenset(
    {"push", "pull_request", "merge_group", "schedule", "workflow_dispatch", "release"}
)
_GONE = (404, 410)
# The newest are listed first, but uploads that overlap can be a little out of order.
_OLDER_IN_A_ROW = 20


class Artifact(NamedTuple):
    id: int
    name: str
    created_at: datetime
    expired: bool
    run_id: int | None
    digest: str | None
    """`sha256:…`, for those that newer versions of the upload action made."""


class WorkflowRun(NamedTuple):
    commit: str
    branch: str | None
    """`pull/12` for a pull request, whose own branch can have any name."""
    source_branch: str | None
    origin: str | None
    """The repository that its code came from, unless that is surely this one."""
    attempt: int
    attempt_began: datetime


class Artifacts:
    def __init__(self, client: Client) -> None:
        self._client, self._path = client, f"{client.repository.path}/actions"
        self._runs: dict[int, WorkflowRun] = {}

    def listed(self, since: datetime | None) -> list[Artifact]:
        """Oldest first, and each once: an upload meanwhile shifts the pages."""
        found, older = {}, 0
        for item in self._client.pages(f"{self._path}/artifacts", "artifacts"):
            with _understanding("an artifact"):
                run_id = (item.get("workflow_run") or {}).get("id")
                artifact = Artifact(
                    id=int(item["id"]),
                    name=str(item["name"]),
                    created_at=parse_time(item.get("created_at") or item["updated_at"]),
                    expired=bool(item.get("expired")),
                    run_id=None if run_id is None else int(run_id),
                    digest=str(item["digest"]) if item.get("digest") else None,
                )
            if since is None or artifact.created_at >= since:
                found[artifact.id], older = artifact, 0
            elif (older := older + 1) == _OLDER_IN_A_ROW:
                break
        return sorted(found.values(), key=lambda each: (each.created_at, each.id))

    def run(self, run_id: int) -> WorkflowRun | None:
        """`None` if it was deleted."""
        if run_id not in self._runs:
            with suppress_status(*_GONE):
                self._runs[run_id] = self._ask_for_run(run_id)
        return self._runs.get(run_id)

    def download(self, artifact: Artifact, path: Path) -> bool:
        """Save its zip file. False if it has expired or was deleted since it was listed."""
        with suppress_status(*_GONE), path.open("w+b") as file:
            # Not by the listing's own URL, so that the request goes to no host but the API's.
            self._client.download(f"{self._path}/artifacts/{artifact.id}/zip", file)
            file.seek(0)
            found = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
            if (artifact.digest or "").startswith("sha256:") and found != artifact.digest:
                raise InputError("the download does not match the digest that it is listed with")
            return True
        return False

    def _ask_for_run(self, run_id: int) -> WorkflowRun:
        run = self._client.get(f"{self._path}/runs/{run_id}")
        with _understanding(f"run {run_id}"):
            event, branch, head = run["event"], run.get("head_branch"), run.get("head_repository")
            is_own = head and head["id"] == run["repository"]["id"] and event in _OWN_CODE_EVENTS
            is_pull = event.startswith("pull_request")
            number = next((each["number"] for each in run.get("pull_requests") or ()), None)
            return WorkflowRun(
                commit=run["head_sha"],
                branch=f"pull/{number or branch or 'unknown'}" if is_pull else branch,
                source_branch=branch if is_pull else None,
                origin=None if is_own else str(head["full_name"] if head else "unknown"),
                attempt=int(run.get("run_attempt") or 1),
                attempt_began=parse_time(run.get("run_started_at") or run["created_at"]),
            )


@contextmanager
def _understanding(what: str) -> Iterator[None]:
    try:
        yield
    except (InputError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ForgeError(f"the server does not describe {what} as GitHub does: {error}") from None
