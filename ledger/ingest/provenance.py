"""Where results were made: the commit, the branch and the CI run. `docs/ci.md` has the rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ledger.git import Repo
from ledger.query.reader import Reader
from ledger.records.trial import clean_fields
from ledger.series.cited import Citations
from ledger.series.stamping import Stamper
from ledger.storage.store import Draft

Environ = Mapping[str, str]

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch
_PULL_REF = re.compile(r"refs/pull/([0-9]+)/").match
_UNKNOWN_BRANCH = "detached"


class _Build(NamedTuple):
    """What a CI system says of the job that is running."""

    system: str
    run_id: str | None
    attempt: int | None
    job: str | None
    commit: str | None
    branch: str | None
    tag: str | None
    pull: str | None
    source_branch: str | None

    @property
    def stored_branch(self) -> str | None:
        # A pull request's own branch can have any name, `main` included.
        if self.pull:
            return f"pull/{self.pull}"
        return f"tags/{self.tag}" if self.tag else self.branch


def provenance_fields(folder: Path | None = None, environ: Environ = os.environ) -> dict[str, Any]:
    """The trial fields for results that were made in `folder`, by this job."""
    repo = Repo.find(folder or Path.cwd())
    head = repo.head() if repo else None
    build = _actions(environ, head) or _gitlab(environ) or _buildkite(environ) or _jenkins(environ)
    if build is None:
        return _present(commit_sha=head, branch=repo.branch() if repo else None)
    return _present(
        commit_sha=head or (build.commit if _COMMIT(build.commit or "") else None),
        branch=build.stored_branch,
        run_id=build.run_id,
        attempt=build.attempt,
        labels=_present(
            ci=build.system,
            ci_job=build.job,
            source_branch=build.source_branch if build.pull else None,
        ),
    )


def merge_fields(found: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of fields in one, where `given` wins. Maps are joined."""
    fields = dict(found)
    for name, value in given.items():
        if isinstance(value, Mapping) and name in found:
            fields[name] = {**found[name], **value}
        elif value is not None and value != "":
            fields[name] = value
    return fields


def _actions(environ: Environ, head: str | None) -> _Build | None:
    """Forgejo and Gitea set GitHub's variables too, so they are asked for first."""
    systems = ("forgejo", "gitea", "github")
    system = next((each for each in systems if _is_on(environ, f"{each.upper()}_ACTIONS")), None)
    if system is None:
        return None

    def variable(name: str) -> str:
        return environ.get(f"{system.upper()}_{name}") or environ.get(f"GITHUB_{name}", "")

    ref, event, payload = variable("REF"), variable("EVENT_NAME"), _payload(variable("EVENT_PATH"))
    branch = ref.removeprefix("refs/heads/") or variable("REF_NAME")
    pull = None
    if found := _PULL_REF(ref):
        pull = found[1]
    elif variable("HEAD_REF") or event.startswith("pull_request"):
        # `pull_request_target` and merged pull requests carry the ref of their base.
        pull = str(payload.get("number") or variable("HEAD_REF") or "unknown")
    elif event != "push" and head and head != (variable("SHA") or head):
        # Comments and finished workflows start on the default branch, and check out anything.
        branch = _pushed_branch(payload.get("workflow_run") or {}, head) or _UNKNOWN_BRANCH
    return _Build(
        system=system,
        run_id=variable("RUN_ID"),
        attempt=_number(variable("RUN_ATTEMPT")),
        job=variable("JOB"),
        commit=variable("SHA"),
        branch=branch,
        tag=ref.removeprefix("refs/tags/") if ref.startswith("refs/tags/") else None,
        pull=pull,
        source_branch=variable("HEAD_REF"),
    )


def _payload(path: str) -> dict[str, Any]:
    """The event, which a job in a container of its own may be unable to read."""
    try:
        payload = orjson.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _pushed_branch(earlier_run: dict[str, Any], head: str) -> str | None:
    is_push = earlier_run.get("event") == "push" and earlier_run.get("head_sha") == head
    return earlier_run.get("head_branch") if is_push else None


def _gitlab(environ: Environ) -> _Build | None:
    if not _is_on(environ, "GITLAB_CI"):
        return None
    return _Build(
        system="gitlab",
        run_id=environ.get("CI_PIPELINE_ID"),
        attempt=_number(environ.get("CI_JOB_RETRY_COUNT"), plus=1),
        job=environ.get("CI_JOB_NAME"),
        commit=environ.get("CI_COMMIT_SHA"),
        branch=_first(environ, "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"),
        tag=environ.get("CI_COMMIT_TAG"),
        pull=_first(environ, "CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"),
        source_branch=environ.get("CI_COMMIT_REF_NAME"),
    )


def _buildkite(environ: Environ) -> _Build | None:
    if not _is_on(environ, "BUILDKITE"):
        return None
    pull = environ.get("BUILDKITE_PULL_REQUEST")
    return _Build(
        system="buildkite",
        # Build numbers start again in each pipeline.
        run_id=environ.get("BUILDKITE_BUILD_ID"),
        attempt=_number(environ.get("BUILDKITE_RETRY_COUNT"), plus=1),
        job=_first(environ, "BUILDKITE_STEP_KEY", "BUILDKITE_LABEL"),
        commit=environ.get("BUILDKITE_COMMIT"),
        branch=environ.get("BUILDKITE_BRANCH"),
        tag=environ.get("BUILDKITE_TAG"),
        pull=None if pull == "false" else pull,
        source_branch=environ.get("BUILDKITE_BRANCH"),
    )


def _jenkins(environ: Environ) -> _Build | None:
    job, number = environ.get("JOB_NAME"), environ.get("BUILD_NUMBER")
    if not (job and number and _first(environ, "JENKINS_URL", "JENKINS_HOME")):
        return None
    checked_out = re.sub(
        r"^(refs/heads/|(refs/remotes/)?origin/)", "", environ.get("GIT_BRANCH", "")
    )
    return _Build(
        system="jenkins",
        # Build numbers start again in each job, and each branch is a job.
        run_id=f"{job}#{number}",
        attempt=None,
        job=environ.get("STAGE_NAME"),
        commit=environ.get("GIT_COMMIT"),
        branch=environ.get("BRANCH_NAME") or checked_out,
        tag=environ.get("TAG_NAME"),
        pull=_first(
            environ, "CHANGE_ID", "ghprbPullId", "gitlabMergeRequestIid", "GERRIT_CHANGE_NUMBER"
        ),
        source_branch=_first(environ, "CHANGE_BRANCH", "ghprbSourceBranch", "gitlabSourceBranch"),
    )


def _is_on(environ: Environ, name: str) -> bool:
    return environ.get(name, "").lower() in ("true", "1")


def _first(environ: Environ, *names: str) -> str | None:
    return next((environ[name] for name in names if environ.get(name)), None)


def _number(text: str | None, plus: int = 0) -> int | None:
    return int(text) + plus if text and text.isdecimal() else None


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class RunFields:
    """The fields that all trials share when we run them ourselves, as in `exec` or under pytest.

    Made before anything runs, so that bad fields cost no work and the tree is as it was.
    """

    def __init__(self, reader: Reader, given: Mapping[str, Any], made_in: Path | None) -> None:
        """With `made_in`, that folder's commit and identities and this CI run are recorded."""
        cleaned = clean_fields(given)
        Citations(reader).resolve(cleaned)
        # Shards and matrix legs share a CI run, so each session is a part of its own.
        token = os.urandom(16).hex()
        found = {"run_id": token, "part": token} | (provenance_fields(made_in) if made_in else {})
        self.fields = merge_fields(found, given)
        # A cited fixture or harness gives the identity, whatever the checkout holds.
        from_git = cleaned.keys().isdisjoint(("fixture", "harness"))
        self._stamper = Stamper.here(reader, made_in) if made_in and from_git else None
        with Draft(reader.store.layout) as probe:
            probe.add(b"\n")  # raises if the store cannot be written

    def trial(self, case_id: str, file: str | None = None) -> dict[str, Any]:
        """All that is known of a trial before it runs."""
        stamp = self._stamper.fields(case_id, file) if self._stamper else {}
        return {**stamp, **self.fields, "case_id": case_id}
