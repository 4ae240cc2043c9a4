"""These only read addresses: nothing is contacted."""

import pytest

from ledger.errors import InputError
from ledger.forge.addresses import GITHUB_API, Repository, find_repository, find_thread, find_token

FORGEJO = "https://code.example.invalid/api/v1"
JOB = {
    "GITHUB_API_URL": "https://hub.example.invalid/api/v3",
    "GITHUB_SERVER_URL": "https://hub.example.invalid",
    "GITHUB_REPOSITORY": "team/shop",
    "GITHUB_REF": "refs/pull/7/merge",
}


@pytest.mark.parametrize(
    ("text", "environ", "api_url"),
    [
        ("team/shop#7", {}, GITHUB_API),
        ("https://github.com/team/shop/pull/7/files?w=1", JOB, GITHUB_API),
        ("https://corp.ghe.com/team/shop/issues/7#issuecomment-1", {}, "https://api.corp.ghe.com"),
        ("https://code.example.invalid/team/shop/pulls/7", JOB, FORGEJO),
        ("https://x.invalid:8/git/team/shop/issues/7", {}, "https://x.invalid:8/git/api/v1"),
        ("https://hub.example.invalid/team/shop/pull/7", JOB, JOB["GITHUB_API_URL"]),
        ("7", JOB, JOB["GITHUB_API_URL"]),
        (None, JOB, JOB["GITHUB_API_URL"]),
    ],
)
def test_ways_to_name_a_thread(text, environ, api_url):
    assert find_thread(text, environ=environ) == ((api_url, "team/shop"), 7)


def test_a_job_that_a_comment_started_knows_its_issue(tmp_path):
    (tmp_path / "event.json").write_text('{"issue": {"number": 9}}')
    job = JOB | {"GITHUB_REF": "refs/heads/main", "GITHUB_EVENT_PATH": "event.json"}
    assert find_thread(None, environ=job).number == 9


def test_a_repository_by_its_clone_address():
    found = find_repository("https://code.example.invalid/team/shop.js.git", environ={})
    assert found == (FORGEJO, "team/shop.js")


@pytest.mark.parametrize(
    "text", [None, "7", "team/shop", "team/..#7", "https://me:hidden@x.invalid/team/shop/pulls/7"]
)
def test_what_names_no_thread_is_refused(text):
    with pytest.raises(InputError) as refused:
        find_thread(text, environ={})
    assert "hidden" not in str(refused.value)


@pytest.mark.parametrize(
    ("api_url", "expected"),
    [
        (GITHUB_API, "github"),
        (JOB["GITHUB_API_URL"], "github"),
        (FORGEJO, "forgejo"),
        ("https://stranger.invalid/api/v3", None),
    ],
)
def test_each_token_is_only_for_its_own_kind_of_server(api_url, expected):
    environ = JOB | {"GITHUB_TOKEN": "github", "FORGEJO_TOKEN": "forgejo\n"}
    assert find_token(Repository(api_url, "team/shop"), environ) == expected


@pytest.mark.parametrize(
    ("api_url", "token", "message"),
    [("http://x.invalid/api/v1", "hidden", "in the clear"), (FORGEJO, "hidden\nx", "not a token")],
)
def test_a_token_that_cannot_be_sent_safely(api_url, token, message):
    with pytest.raises(InputError, match=message) as refused:
        find_token(Repository(api_url, "team/shop"), {"LEDGER_FORGE_TOKEN": token})
    assert "hidden" not in str(refused.value)
