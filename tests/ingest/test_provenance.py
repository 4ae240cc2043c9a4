"""The environments here are synthetic, after each system's documented variables."""

import json
import platform
from pathlib import Path

import pytest

from ledger.ingest.ci_systems import Change, current_job
from ledger.ingest.provenance import merge_fields, provenance_fields
from ledger.records.trial import clean_fields
from tests.commands import git
from tests.processes import CI_MARKERS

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
CIRCLECI = {
    "CIRCLECI": "true",
    "CIRCLE_WORKFLOW_WORKSPACE_ID": "900",
    "CIRCLE_WORKFLOW_ID": "901",
    "CIRCLE_BUILD_NUM": "2",
    "CIRCLE_JOB": "unit",
    "CIRCLE_NODE_INDEX": "0",
    "CIRCLE_NODE_TOTAL": "1",
    "CIRCLE_SHA1": SHA,
    "CIRCLE_BRANCH": "main",
}
AZURE = {
    "TF_BUILD": "True",
    "BUILD_BUILDID": "900",
    "SYSTEM_JOBATTEMPT": "2",
    "SYSTEM_STAGENAME": "__default",
    "SYSTEM_PHASENAME": "unit",
    "SYSTEM_JOBNAME": "__default",
    "BUILD_SOURCEVERSION": SHA,
    "BUILD_SOURCEBRANCH": "refs/heads/main",
}
AZURE_PULL = AZURE | {
    "BUILD_SOURCEBRANCH": "refs/pull/12/merge",
    "SYSTEM_PULLREQUEST_PULLREQUESTID": "12",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH": "refs/heads/main",
    "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/release/1",
}
QUEUE = f"gh-readonly-queue/release/1/pr-12-{SHA}"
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
        ("circleci", CIRCLECI),
        ("azure", AZURE),
    ],
)
def test_a_retried_job_on_main(system, environ):
    assert provenance_fields(environ=environ) == {
        "commit_sha": SHA,
        "branch": "main",
        "run_id": "900",
        "attempt": 2,
        "labels": {"ci": system, "ci_job": "unit", "leg": f"unit {platform.system()}"},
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
        CIRCLECI | {"CIRCLE_PULL_REQUEST": "https://example.org/shop/app/pull/12"},
        CIRCLECI | {"CIRCLE_PR_NUMBER": "12"},
        AZURE_PULL,
        AZURE_PULL
        | {
            "SYSTEM_PULLREQUEST_PULLREQUESTID": "88123",
            "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER": "12",
        },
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
        CIRCLECI | {"CIRCLE_TAG": "main"},
        AZURE | {"BUILD_SOURCEBRANCH": "refs/tags/main"},
    ],
)
def test_a_tag_is_no_branch(environ):
    assert provenance_fields(environ=environ)["branch"] == "tags/main"


@pytest.mark.parametrize(
    ("environ", "leg"),
    [
        (GITLAB | {"CI_JOB_NAME": "unit 2/3", "CI_NODE_INDEX": "2"}, "unit 2/3 {}"),
        (BUILDKITE | {"BUILDKITE_PARALLEL_JOB": "0"}, "unit {} 1"),
        (CIRCLECI | {"CIRCLE_NODE_INDEX": "1", "CIRCLE_NODE_TOTAL": "3"}, "unit {} 2"),
        (AZURE | {"SYSTEM_STAGENAME": "test", "SYSTEM_JOBNAME": "py312"}, "test.unit.py312 {}"),
    ],
)
def test_each_shard_is_a_leg(environ, leg):
    assert provenance_fields(environ=environ)["labels"]["leg"] == leg.format(platform.system())


def test_circleci_starts_at_the_first_attempt():
    first = CIRCLECI | {"CIRCLE_WORKFLOW_ID": "900", "CIRCLE_BUILD_NUM": "57"}
    assert provenance_fields(environ=first)["attempt"] == 1


@pytest.mark.parametrize(
    ("environ", "commit", "queued"),
    [
        (
            GITHUB | {"GITHUB_REF": "refs/pull/12/merge", "GITHUB_BASE_REF": "release/1"},
            None,
            False,
        ),
        (
            GITHUB | {"GITHUB_EVENT_NAME": "merge_group", "GITHUB_REF": f"refs/heads/{QUEUE}"},
            SHA,
            True,
        ),
        (CIRCLECI | {"CIRCLE_BRANCH": QUEUE}, SHA, True),
        (
            GITLAB
            | {
                "CI_MERGE_REQUEST_IID": "12",
                "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train",
                "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "release/1",
                "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": SHA,
            },
            SHA,
            True,
        ),
        (
            BUILDKITE
            | {"BUILDKITE_PULL_REQUEST": "12", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "release/1"},
            None,
            False,
        ),
        (JENKINS | {"CHANGE_ID": "12", "CHANGE_TARGET": "release/1"}, None, False),
        (AZURE_PULL, None, False),
    ],
)
def test_a_change_names_its_base(environ, commit, queued):
    assert current_job(SHA, environ).change == Change("release/1", commit, queued)


def test_a_fork_cannot_pose_as_the_queue():
    environ = BUILDKITE | {"BUILDKITE_PULL_REQUEST": "12", "BUILDKITE_BRANCH": QUEUE}
    assert current_job(SHA, environ).change == Change(None, None, queued=False)


@pytest.mark.parametrize("environ", [GITHUB, GITLAB, BUILDKITE, JENKINS, CIRCLECI, AZURE])
def test_a_job_on_main_is_for_no_change(environ):
    assert current_job(SHA, environ).change is None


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


@pytest.fixture
def in_job(monkeypatch):
    """Takes on a job's variables. Its results are in `junit.xml`."""
    for name in CI_MARKERS:
        monkeypatch.delenv(name, raising=False)
    Path("junit.xml").write_text(
        '<testsuite timestamp="2026-01-05T10:00:00"><testcase name="login"/></testsuite>'
    )

    def enter(environ):
        for name, text in environ.items():
            monkeypatch.setenv(name, text)

    return enter


def test_a_detached_checkout_on_an_unknown_system_is_warned_of(cli, head, in_job, tmp_path):
    git(tmp_path, "checkout", "--detach")
    assert "give --branch" in cli("import", "--here", "junit.xml", "--dry-run").err
    assert "branch" not in cli("import", "--here", "junit.xml", "--dry-run", "--branch", "fix").err


def test_a_given_leg_replaces_the_jobs(cli, in_job):
    in_job(GITHUB)
    done = cli("import", "--here", "junit.xml", "--leg", "shard 2", "--dry-run", "--format", "json")
    assert {"leg": "shard 2", "ci_job": "unit"}.items() <= done.json["sample"][0]["labels"].items()


@pytest.mark.parametrize(
    ("environ", "found_then"),
    [
        (GITHUB, {"run_id": "900", "attempt": 2, "labels": {"ci": "github", "ci_job": "unit"}}),
        (CIRCLECI, {}),
    ],
)
def test_what_the_first_release_imported_here_stays_a_duplicate(book, in_job, environ, found_then):
    book.import_files("junit.xml", fields={"commit_sha": SHA, "branch": "main"} | found_then)
    before = sorted(Path(book.path, "log").iterdir())
    in_job(environ)
    assert book.import_files("junit.xml", here=True).duplicates == 1
    assert sorted(Path(book.path, "log").iterdir()) == before
