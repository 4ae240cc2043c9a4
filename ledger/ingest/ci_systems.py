"""What each CI system says of the job that is running. `docs/ci.md` has the tables."""

import os
import platform
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

Environ = Mapping[str, str]

_PULL_REF = re.compile(r"refs/pull/([0-9]+)/").match
_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-[0-9]+-([0-9a-f]+)").fullmatch
_UNKNOWN_BRANCH = "detached"


class Change(NamedTuple):
    """A pull request, or an entry in a merge queue, and what it is to be merged into."""

    base_branch: str | None
    base_commit: str | None
    """The commit that it was merged onto for this job, where the system says so."""
    queued: bool


class Job(NamedTuple):
    system: str
    run_id: str | None
    attempt: int | None
    name: str | None
    commit: str | None
    branch: str | None
    tag: str | None
    pull: str | None
    source_branch: str | None
    base_branch: str | None = None
    base_commit: str | None = None
    in_train: bool = False
    default_branch: str | None = None
    shard: int | None = None
    """From 1, where the shards of a job share its name."""
    url: str | None = None

    @property
    def stored_branch(self) -> str | None:
        # A pull request's own branch can have any name, `main` included.
        if self.pull:
            return f"pull/{self.pull}"
        return f"tags/{self.tag}" if self.tag else self.branch

    @property
    def leg(self) -> str:
        """The operating system is part of it, since the legs of a matrix can share a name."""
        return " ".join(str(each) for each in (self.name, platform.system(), self.shard) if each)

    @property
    def change(self) -> Change | None:
        """`None` for a job on a branch or a tag."""
        if self.pull:
            return Change(self.base_branch or None, self.base_commit or None, self.in_train)
        # GitHub's queue has such branches, whichever system builds them.
        if entry := _QUEUE_BRANCH(self.stored_branch or ""):
            return Change(base_branch=entry[1], base_commit=entry[2], queued=True)
        return None


def current_job(head: str | None, environ: Environ = os.environ) -> Job | None:
    """`None` outside the systems that we know. `head` is the commit that is checked out."""
    return (
        _actions(environ, head)
        or _gitlab(environ)
        or _buildkite(environ)
        or _circleci(environ)
        or _azure(environ)
        or _jenkins(environ)
    )


def _actions(environ: Environ, head: str | None) -> Job | None:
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
    # Forgejo and Gitea name a run's page by its number within the repository.
    page = variable("RUN_ID" if system == "github" else "RUN_NUMBER")
    return Job(
        system=system,
        run_id=variable("RUN_ID"),
        attempt=_number(variable("RUN_ATTEMPT")),
        name=variable("JOB"),
        commit=variable("SHA"),
        branch=branch,
        tag=_tag(ref),
        pull=pull,
        source_branch=variable("HEAD_REF"),
        # The event's `base.sha` is the base as of the last push, and need not be its tip.
        base_branch=variable("BASE_REF"),
        default_branch=(payload.get("repository") or {}).get("default_branch"),
        url=_url("{}/{}/actions/runs/{}", variable("SERVER_URL"), variable("REPOSITORY"), page),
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


def _gitlab(environ: Environ) -> Job | None:
    if not _is_on(environ, "GITLAB_CI"):
        return None
    return Job(
        system="gitlab",
        run_id=environ.get("CI_PIPELINE_ID"),
        attempt=_number(environ.get("CI_JOB_RETRY_COUNT"), plus=1),
        name=environ.get("CI_JOB_NAME"),
        commit=environ.get("CI_COMMIT_SHA"),
        branch=_first(environ, "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"),
        tag=environ.get("CI_COMMIT_TAG"),
        pull=_first(environ, "CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"),
        source_branch=_first(environ, "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"),
        base_branch=_first(
            environ,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
            "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
        ),
        base_commit=environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
        in_train=environ.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train",
        default_branch=environ.get("CI_DEFAULT_BRANCH"),
        url=environ.get("CI_JOB_URL"),
    )


def _buildkite(environ: Environ) -> Job | None:
    if not _is_on(environ, "BUILDKITE"):
        return None
    pull = environ.get("BUILDKITE_PULL_REQUEST")
    return Job(
        system="buildkite",
        # Build numbers start again in each pipeline.
        run_id=environ.get("BUILDKITE_BUILD_ID"),
        attempt=_number(environ.get("BUILDKITE_RETRY_COUNT"), plus=1),
        name=_first(environ, "BUILDKITE_STEP_KEY", "BUILDKITE_LABEL"),
        commit=environ.get("BUILDKITE_COMMIT"),
        branch=environ.get("BUILDKITE_BRANCH"),
        tag=environ.get("BUILDKITE_TAG"),
        pull=None if pull == "false" else pull,
        source_branch=environ.get("BUILDKITE_BRANCH"),
        base_branch=environ.get("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        default_branch=environ.get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
        shard=_number(environ.get("BUILDKITE_PARALLEL_JOB"), plus=1),
        url=_url("{}#{}", environ.get("BUILDKITE_BUILD_URL"), environ.get("BUILDKITE_JOB_ID")),
    )


def _jenkins(environ: Environ) -> Job | None:
    job, number = environ.get("JOB_NAME"), environ.get("BUILD_NUMBER")
    if not (job and number and _first(environ, "JENKINS_URL", "JENKINS_HOME")):
        return None
    checked_out = re.sub(
        r"^(refs/heads/|(refs/remotes/)?origin/)", "", environ.get("GIT_BRANCH", "")
    )
    return Job(
        system="jenkins",
        # Build numbers start again in each job, and each branch is a job.
        run_id=f"{job}#{number}",
        attempt=None,
        name=environ.get("STAGE_NAME"),
        commit=environ.get("GIT_COMMIT"),
        branch=environ.get("BRANCH_NAME") or checked_out,
        tag=environ.get("TAG_NAME"),
        pull=_first(
            environ, "CHANGE_ID", "ghprbPullId", "gitlabMergeRequestIid", "GERRIT_CHANGE_NUMBER"
        ),
        source_branch=_first(environ, "CHANGE_BRANCH", "ghprbSourceBranch", "gitlabSourceBranch"),
        base_branch=_first(
            environ, "CHANGE_TARGET", "ghprbTargetBranch", "gitlabTargetBranch", "GERRIT_BRANCH"
        ),
        url=environ.get("BUILD_URL"),
    )


def _circleci(environ: Environ) -> Job | None:
    if not _is_on(environ, "CIRCLECI"):
        return None
    # "Rerun from failed" starts another workflow in the same workspace. Nothing counts the
    # reruns, but each job has a higher number than those before it.
    run_id = _first(environ, "CIRCLE_WORKFLOW_WORKSPACE_ID", "CIRCLE_WORKFLOW_ID")
    is_rerun = run_id != environ.get("CIRCLE_WORKFLOW_ID", run_id)
    is_sharded = environ.get("CIRCLE_NODE_TOTAL", "1") != "1"
    pull_url = environ.get("CIRCLE_PULL_REQUEST", "")
    return Job(
        system="circleci",
        run_id=run_id,
        attempt=_number(environ.get("CIRCLE_BUILD_NUM")) if is_rerun else 1,
        name=environ.get("CIRCLE_JOB"),
        commit=environ.get("CIRCLE_SHA1"),
        branch=environ.get("CIRCLE_BRANCH"),
        tag=environ.get("CIRCLE_TAG"),
        pull=environ.get("CIRCLE_PR_NUMBER") or pull_url.rpartition("/")[2],
        source_branch=environ.get("CIRCLE_BRANCH"),
        shard=_number(environ.get("CIRCLE_NODE_INDEX"), plus=1) if is_sharded else None,
        url=environ.get("CIRCLE_BUILD_URL"),
    )


def _azure(environ: Environ) -> Job | None:
    if not _is_on(environ, "TF_BUILD"):
        return None

    def branch(name: str) -> str:
        return environ.get(name, "").removeprefix("refs/heads/")

    # A "phase" is what the pipeline's file calls a job, and a "job" one of its legs or slices.
    names = (environ.get(f"SYSTEM_{level}NAME") for level in ("STAGE", "PHASE", "JOB"))
    return Job(
        system="azure",
        run_id=environ.get("BUILD_BUILDID"),
        attempt=_number(environ.get("SYSTEM_JOBATTEMPT")),
        name=".".join(name for name in names if name and name != "__default"),
        commit=environ.get("BUILD_SOURCEVERSION"),
        branch=branch("BUILD_SOURCEBRANCH"),
        tag=_tag(environ.get("BUILD_SOURCEBRANCH", "")),
        # For a repository on GitHub, the id is not the number that people know.
        pull=_first(
            environ, "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"
        ),
        source_branch=branch("SYSTEM_PULLREQUEST_SOURCEBRANCH"),
        base_branch=branch("SYSTEM_PULLREQUEST_TARGETBRANCH"),
        url=_url(
            "{}/{}/_build/results?buildId={}",
            *map(environ.get, ("SYSTEM_COLLECTIONURI", "SYSTEM_TEAMPROJECTID", "BUILD_BUILDID")),
        ),
    )


def _url(template: str, *parts: str | None) -> str | None:
    known = [each.rstrip("/") for each in parts if each]
    return template.format(*known) if len(known) == len(parts) else None


def _tag(ref: str) -> str | None:
    return ref.removeprefix("refs/tags/") if ref.startswith("refs/tags/") else None


def _is_on(environ: Environ, name: str) -> bool:
    return environ.get(name, "").lower() in ("true", "1")


def _first(environ: Environ, *names: str) -> str | None:
    return next((environ[name] for name in names if environ.get(name)), None)


def _number(text: str | None, plus: int = 0) -> int | None:
    return int(text) + plus if text and text.isdecimal() else None
