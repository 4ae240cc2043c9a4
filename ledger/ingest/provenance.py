"""Where results were made: the commit, the branch and the CI run. `docs/ci.md` has the rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ledger.errors import warn
from ledger.git import Repo
from ledger.ingest.ci_systems import Environ, current_job
from ledger.query.reader import Reader
from ledger.records.trial import clean_fields
from ledger.series.cited import Citations
from ledger.series.stamping import Stamper
from ledger.storage.store import Draft

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


def provenance_fields(folder: Path | None = None, environ: Environ = os.environ) -> dict[str, Any]:
    """The trial fields for results that were made in `folder`, by this job."""
    repo = Repo.find(folder or Path.cwd())
    head = repo.head() if repo else None
    job = current_job(head, environ)
    if job is None:
        return _present(commit_sha=head, branch=repo.branch() if repo else None)
    return _present(
        commit_sha=head or (job.commit if _COMMIT(job.commit or "") else None),
        branch=job.stored_branch,
        run_id=job.run_id,
        attempt=job.attempt,
        labels=_present(
            ci=job.system,
            ci_job=job.name,
            job_url=job.url,
            leg=job.leg,
            source_branch=job.source_branch if job.pull else None,
        ),
    )


def with_provenance(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The given fields, and for the rest what the surroundings of `folder` say."""
    fields = merge_fields(provenance_fields(folder), given)
    if "commit_sha" in fields and "branch" not in fields:
        warn(
            "neither git nor a known CI system names the branch, and trials without one can "
            "count as the main branch's history; give --branch (for pytest, --ledger-branch)"
        )
    return fields


def merge_fields(found: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of fields in one, where `given` wins. Maps are joined."""
    fields = dict(found)
    for name, value in given.items():
        if isinstance(value, Mapping) and name in found:
            fields[name] = {**found[name], **value}
        elif value is not None and value != "":
            fields[name] = value
    return fields


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class RunFields:
    """The fields that all trials share when we run them ourselves, as in `exec` or under pytest.

    Made before anything runs, so that bad fields cost no work and the tree is as it was.
    """

    def __init__(self, reader: Reader, given: Mapping[str, Any], made_in: Path | None) -> None:
        """With `made_in`, that folder's commit and identities and this CI run are recorded."""
        citations = Citations(reader)
        given = citations.by_id(given)
        cleaned = clean_fields(given)
        citations.resolve(cleaned)
        # Shards and matrix legs share a CI run, so each session is a part of its own.
        token = os.urandom(16).hex()
        known = with_provenance(given, made_in) if made_in else given
        self.fields = merge_fields({"run_id": token, "part": token}, known)
        # A cited fixture or harness gives the identity, whatever the checkout holds.
        from_git = cleaned.keys().isdisjoint(("fixture", "harness"))
        self._stamper = Stamper.here(reader, made_in) if made_in and from_git else None
        with Draft(reader.store.layout) as probe:
            probe.add(b"\n")  # raises if the store cannot be written

    def trial(self, case_id: str, file: str | None = None) -> dict[str, Any]:
        """All that is known of a trial before it runs."""
        stamp = self._stamper.fields(case_id, file) if self._stamper else {}
        return {**stamp, **self.fields, "case_id": case_id}
