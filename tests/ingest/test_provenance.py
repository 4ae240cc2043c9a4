"""The environments here are synthetic, after each system's documented variables."""

import json

import pytest

from ledger.ingest.provenance import merge_fields, provenance_fields
from ledger.records.trial import clean_fields
from tests.commands import git

SHA = "a1" * 20
GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_EVENT_NAME": "push",
    "GITHUB_REF": "refs/heads/main",
    "GITHUB_HEAD_REF": "",
    "GITHUB_SHA": SHA,
    "GITHUB_RUN_ID": "900",
    "GITHUB_RUN_ATTEMPT": "2",
    "GITHUB_JOB": "unit",
}
GITLAB = {
    "GITLAB_CI": "true",
    "CI_PIPELINE_ID": "900",
    "CI_JOB_RETRY_COUNT": "1",
    "CI_JOB_NAME": "unit",
    "CI_COMMIT_SHA": SHA,
    "CI_COMMIT_REF_NAME": "main",
}
BUILDKITE = {
    "BUILDKITE": "true",
    "BUILDKITE_BUILD_ID": "900",
    "BUILDKITE_BUILD_NUMBER": "7",
    "BUILDKITE_RETRY_COUNT": "1",
    "BUILDKITE_LABEL": "unit",
    "BUILDKITE_COMMIT": SHA,
    "BUILDKITE_BRANCH": "main",
    "BUILDKITE_PULL_REQUEST": "false",
    "BUILDKITE_TAG": "",
}
JENKINS = {
    "JENKINS_HOME": "/var/jenkins",
    "JOB_NAME": "shop/main",
    "BUILD_NUMBER": "7",
    "GIT_COMMIT": SHA,
    "GIT_BRANCH": "origin/main",
}


@pytest.fixture
def head(tmp_path):
    git(tmp_path, "init", "--initial-branch=main")
    git(tmp_path, "commit", "--allow-empty", "--message=first")
    return git(tmp_path, "rev-parse", "HEAD")


def with_event(tmp_path, name, payload):
    path = tmp_path / "event.json"
    path.write_text(json.dumps(payload))
    return GITHUB | {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(path)}


@pytest.mark.parametrize(
    ("system", "environ"),
    [
        ("github", GITHUB),
        ("gitea", GITHUB | {"GITEA_ACTIONS": "true"}),
        ("forgejo", GITHUB | {"GITEA_ACTIONS": "true", "FORGEJO_ACTIONS": "true"}),
        ("forgejo", {name.replace("GITHUB", "FORGEJO"): text for name, text in GITHUB.items()}),
        ("gitlab", GITLAB),
        ("buildkite", BUILDKITE),
    ],
)
def test_a_retried_job_on_main(system, environ):
    assert provenance_fields(environ=environ) == {
        "commit_sha": SHA,
        "branch": "main",
        "run_id": "900",
        "attempt": 2,
        "labels": {"ci": system, "ci_job": "unit"},
    }


def test_jenkins_jobs_that_share_a_build_number_are_different_runs():
    runs = [
        provenance_fields(environ=JENKINS | {"JOB_NAME": job}) for job in ("shop/main", "shop-main")
    ]
    assert [run["run_id"] for run in runs] == ["shop/main#7", "shop-main#7"]
    assert runs[0]["branch"] == "main"


@pytest.mark.parametrize(
    "environ",
    [
        GITHUB | {"GITHUB_REF": "refs/pull/12/merge", "GITHUB_HEAD_REF": "main"},
        GITLAB | {"CI_MERGE_REQUEST_IID": "12"},
        GITLAB | {"CI_EXTERNAL_PULL_REQUEST_IID": "12", "CI_COMMIT_BRANCH": "main"},
        BUILDKITE | {"BUILDKITE_PULL_REQUEST": "12"},
        JENKINS | {"CHANGE_ID": "12", "BRANCH_NAME": "PR-12", "CHANGE_BRANCH": "main"},
        JENKINS | {"ghprbPullId": "12", "ghprbSourceBranch": "main"},
    ],
)
def test_a_pull_request_from_a_branch_called_main_is_not_main(environ, head):
    fields = provenance_fields(environ=environ)
    assert (fields["branch"], fields["labels"]["source_branch"]) == ("pull/12", "main")
    assert fields["commit_sha"] == head


def test_a_pull_request_that_carries_the_ref_of_its_base(tmp_path):
    environ = with_event(tmp_path, "pull_request_target", {"number": 12})
    assert provenance_fields(environ=environ)["branch"] == "pull/12"
    (tmp_path / "event.json").unlink()
    assert provenance_fields(environ=environ | {"GITHUB_HEAD_REF": "main"})["branch"] == "pull/main"


@pytest.mark.parametrize(("cause", "branch"), [("pull_request", "detached"), ("push", "main")])
def test_a_workflow_that_checks_out_an_earlier_runs_commit(tmp_path, head, cause, branch):
    earlier = {"event": cause, "head_sha": head, "head_branch": "main"}
    environ = with_event(tmp_path, "workflow_run", {"workflow_run": earlier})
    assert provenance_fields(environ=environ)["branch"] == branch


def test_a_comment_is_on_main_only_while_main_is_checked_out(tmp_path, head):
    environ = with_event(tmp_path, "issue_comment", {})
    assert provenance_fields(environ=environ)["branch"] == "detached"
    assert provenance_fields(environ=environ | {"GITHUB_SHA": head})["branch"] == "main"


@pytest.mark.parametrize(
    "environ",
    [
        GITHUB | {"GITHUB_REF": "refs/tags/main"},
        GITLAB | {"CI_COMMIT_TAG": "main"},
        BUILDKITE | {"BUILDKITE_TAG": "main"},
        JENKINS | {"TAG_NAME": "main"},
    ],
)
def test_a_tag_is_no_branch(environ):
    assert provenance_fields(environ=environ)["branch"] == "tags/main"


def test_values_that_are_no_commit_or_number_are_left_out():
    fields = provenance_fields(
        environ=BUILDKITE | {"BUILDKITE_COMMIT": "HEAD", "BUILDKITE_RETRY_COUNT": "x"}
    )
    assert clean_fields(fields).keys() == {"branch", "run_id", "labels"}


def test_outside_ci_git_answers_and_there_is_no_run(tmp_path, head):
    environ = {"CI": "true", "BUILD_NUMBER": "7", "GITHUB_ACTIONS": "false"}
    assert provenance_fields(tmp_path, environ) == {"commit_sha": head, "branch": "main"}
    git(tmp_path, "checkout", "--detach")
    assert provenance_fields(tmp_path, environ) == {"commit_sha": head}


def test_outside_ci_and_git_nothing_is_known():
    assert provenance_fields(environ={}) == {}


def test_given_fields_win_and_maps_join():
    found = {"run_id": "1", "branch": "main", "labels": {"ci": "github", "os": "any"}}
    given = {"run_id": "2", "branch": None, "labels": {"os": "linux"}}
    assert merge_fields(found, given) == found | {
        "run_id": "2",
        "labels": {"ci": "github", "os": "linux"},
    }
