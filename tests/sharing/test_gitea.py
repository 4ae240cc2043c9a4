"""A git remote on real Gitea, with credentials where CI systems leave them."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ledger.sharing import git_remote
from tests.gitea import PASSWORD
from tests.sharing.bare import git
from tests.sharing.remotes import cases
from tests.stores import trial

pytestmark = pytest.mark.programs


@pytest.fixture
def post(gitea):
    login = ("maintainer", PASSWORD)
    with httpx.Client(base_url=f"{gitea}/api/v1", auth=login, trust_env=False, timeout=60) as http:
        yield (
            lambda path, **body: (
                http.post(path, json={"name": os.urandom(6).hex(), **body})
                .raise_for_status()
                .json()
            )
        )


@pytest.fixture
def token(post):
    return lambda scope: post("/users/maintainer/tokens", scopes=[f"{scope}:repository"])["sha1"]


@pytest.fixture
def url(post, tmp_path, monkeypatch):
    """A private repository, which is the `origin` of the current folder."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "user.config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("GIT_ASKPASS", raising=False)
    address = post("/user/repos", private=True, auto_init=True)["clone_url"]
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "remote", "add", "origin", address)
    return address


def leave_header(gitea, token, folder):
    """As actions/checkout does."""
    encoded = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    key, file = f"http.{gitea}/.extraheader", folder / "credentials.config"
    git(folder, "config", "--file", file, key, f"AUTHORIZATION: basic {encoded}")
    git(folder, "config", f"includeIf.gitdir:{folder}/.git.path", file)
    return encoded


def test_many_jobs_push_and_gather_at_once(
    book, another, gitea, url, token, tmp_path, monkeypatch, recwarn
):
    leave_header(gitea, token("write"), tmp_path)
    monkeypatch.setattr(git_remote, "_MOST_NEW_REFS", 1)
    jobs = list(map(another, "0123"))
    for job in jobs:
        job.append(trial(job.path.name))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job.push("git:origin"), jobs))
    book.pull("git:origin")
    assert (cases(book), list(recwarn)) == (list("0123"), [])
    listed = git(tmp_path, "ls-remote", "origin").decode()
    assert ("refs/ledger/archive" in listed, listed.count("refs/heads/")) == (True, 1)


def test_a_read_only_token_pulls_and_cannot_push(cli, book, gitea, url, token, tmp_path):
    secrets = [token("write"), token("read")]
    helper = f"!f() {{ echo username=job; echo password={secrets[0]}; }}; f"
    git(tmp_path, "config", "credential.helper", helper)
    book.append(trial("a"))
    cli("push", "git:origin")
    git(tmp_path, "config", "--unset", "credential.helper")
    secrets.append(leave_header(gitea, secrets[1], tmp_path))
    assert cli("pull", "git:origin", "--store", "new").out == "Took in 1 file.\n"
    book.append(trial("b"))
    error = cli("push", "git:origin", code=2).err
    assert "the right to write refs/ledger/*" in error
    assert not any(secret in error for secret in secrets)


def test_without_credentials_it_asks_nothing_and_shows_none(cli, book, url):
    assert "terminal prompts disabled" in cli("pull", "git:origin", code=2).err
    for user in ("hushhush", "job:hushhush"):
        error = cli("push", "git:" + url.replace("://", f"://{user}@"), code=2).err
        assert (url in error, "hushhush" in error) == (True, False)
