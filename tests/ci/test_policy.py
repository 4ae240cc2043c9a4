"""A change is judged by its base's policy."""

from pathlib import Path

import pytest

from ledger.ci.policy import job_policy
from ledger.ci.summary import Remarks
from ledger.errors import InputError
from ledger.ingest.ci_systems import current_job
from tests.ci.jobs import SOUND, ci, script
from tests.commands import git

pytestmark = pytest.mark.slow
PULL = "refs/pull/7/merge"


def commit(origin, name):
    (origin / "ci/gate.toml").write_text(f'name = "{name}"')
    git(origin, "add", ".")
    git(origin, "commit", "--quiet", "--message", name)
    return git(origin, "rev-parse", "HEAD")


@pytest.fixture
def origin(team):
    (origin := team.home / "origin").joinpath("ci").mkdir(parents=True)
    git(origin, "init", "--quiet", "--initial-branch", "main")
    commit(origin, "old")
    git(origin, "switch", "--quiet", "--create", "change")
    commit(origin, "own")
    git(origin, "switch", "--quiet", "main")
    commit(origin, "base")
    return origin


def check_out(team, origin, ref=PULL, depth=("--depth=1",)):
    team.machine(1, ref)
    git(".", "clone", "--quiet", *depth, "--branch", "change", origin.as_uri(), ".")


def read(file="ci/gate.toml", branch="pull/7"):
    remarks = Remarks()
    policy = job_policy(file, {}, current_job(None), branch, remarks)
    return policy.name, " ".join(each.text for each in remarks)


def test_a_shallow_checkout_fetches_the_base(team, origin):
    check_out(team, origin)
    script(SOUND)
    assert ci("--policy", "ci/gate.toml", "--format", "json").json["figures"]["name"] == "base"


def test_a_whole_clone_stays_whole_and_needs_no_credentials(team, origin, monkeypatch):
    check_out(team, origin, depth=())
    assert read() == ("base", "")
    assert git(".", "rev-parse", "--is-shallow-repository") == "false"
    origin.rename(origin.with_name("gone"))
    monkeypatch.chdir("ci")
    assert read("gate.toml") == ("base", "")


def test_a_merge_queue_takes_the_commit_that_it_builds_on(team, origin):
    branch = f"gh-readonly-queue/main/pr-7-{git(origin, 'rev-parse', 'main~')}"
    check_out(team, origin, f"refs/heads/{branch}")
    assert read(branch=branch) == ("old", "")


def test_a_branch_has_its_own_and_an_unknown_system_can_name_a_pull(team, origin, monkeypatch):
    check_out(team, origin, "refs/heads/change")
    assert read(branch="change") == ("own", "")
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert read(branch="pull/7") == ("base", "")


def test_a_link_in_the_change_leads_nowhere(team, origin):
    check_out(team, origin)
    Path("ci").rename(outside := team.home / "outside")
    Path("ci").symlink_to(outside)
    assert read() == ("base", "")
    assert read(outside / "gate.toml") == ("own", "")


def test_a_base_that_cannot_be_had_is_an_error(team, origin):
    check_out(team, origin)
    origin.rename(origin.with_name("gone"))
    with pytest.raises(InputError, match="main cannot be fetched from origin"):
        read()


def test_a_new_policy_waits_until_it_is_merged(team, origin):
    check_out(team, origin)
    Path("new.toml").write_text('name = "own"')
    name, said = read("new.toml")
    assert name == "gate"
    assert "has no new.toml" in said
    with pytest.raises(InputError, match="no such file, here or on the base"):
        read("misspelt.toml")


def test_without_a_checkout_the_jobs_own_copy_is_named(team):
    team.machine(1, PULL)
    Path("gate.toml").write_text('name = "own"')
    name, said = read("gate.toml")
    assert name == "own"
    assert "no git checkout" in said
