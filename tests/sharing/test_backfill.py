"""History from the artifacts of past runs."""

import pytest

from ledger.forge import client
from tests.sharing.github import COMMIT, TOKEN, GitHub, serving
from tests.sharing.remotes import cases
from tests.stores import column, count, trial


@pytest.fixture
def github(monkeypatch):
    site = GitHub()
    monkeypatch.setenv("LEDGER_FORGE_TOKEN", TOKEN)
    with serving(site.api) as site.api_url, serving(site.files) as site.files_url:
        yield site


@pytest.fixture
def backfill(cli, github):
    address = ["github:acme/shop", "--api-url", github.api_url]
    return lambda *words, **settings: cli("pull", *address, *words, **settings)


def report(case):
    return {"junit.xml": f'<testsuite><testcase name="{case}"/></testsuite>'}


def files_of(book):
    kept = [book.path / "ledger.toml", *book.path.glob("log/*")]
    return {path.relative_to(book.path).as_posix(): path.read_bytes() for path in kept}


def test_every_page_is_taken_once_and_the_token_stays_home(book, github, backfill):
    github.upload("junit", report("old"), expired=True)
    github.upload("junit", report("a"))
    del github.zips[github.upload("junit", report("just expired"))["id"]]
    github.upload("coverage", {"index.html": "<html></html>"})
    github.upload("../junit", report("b"), run_attempt=2)
    assert backfill().out == (
        "Artifacts: 2 taken, 1 without results, 2 expired.\nTook in 2 files; appended 2 trials.\n"
    )
    query = "SELECT case_id, run_id, attempt, branch, commit_sha, day(started_at) FROM trials"
    assert sorted(book.sql(query).fetchall()) == [
        ("a", "102", 1, "main", COMMIT, 2),
        ("b", "105", 2, "main", COMMIT, 5),
    ]
    assert backfill("--format", "json").json["artifacts"]["known"] == 3
    assert len(github.downloads) == 3
    assert not any(TOKEN in f"{path} {headers}" for path, headers in github.downloads)
    assert book.verify().ok


def test_names_and_dates_choose(book, github, backfill):
    for name in ("junit-old", "junit-new", "build"):
        github.upload(name, report(name))
    backfill("--artifact", "junit-*", "--since", "2024-03-02")
    assert (cases(book), len(github.downloads)) == (["junit-new"], 1)


def test_only_the_repositorys_own_pushes_become_its_history(book, github, backfill):
    github.upload("junit", report("a"), event="pull_request", pull_requests=[{"number": 12}])
    github.upload("junit", report("b"), event="pull_request", fork="guest/shop")
    github.upload("junit", report("c"), event="issue_comment")
    backfill()
    assert column(book, "SELECT branch FROM trials ORDER BY case_id") == [
        "pull/12",
        "fork/guest/shop/pull/main",
        "fork/acme/shop/main",
    ]


def test_a_store_is_pulled_whole_unless_a_fork_made_it(book, another, github, backfill):
    ours, theirs = another("ours"), another("theirs")
    kept = ours.append(trial("ours"))
    theirs.pull(ours.path)
    theirs.retract(kept, reason="inconvenient")
    theirs.append(trial("theirs"))
    github.upload("store", files_of(ours))
    github.upload("store", files_of(theirs), fork="guest/shop")
    backfill()
    assert column(book, "SELECT id FROM trials WHERE branch IS NULL") == [kept]
    assert count(book, "labels['origin'] = 'guest/shop'") == count(book) - 1 == 1


def test_a_bad_artifact_is_named_and_the_rest_are_taken(book, github, backfill):
    github.upload("cut", {"junit.xml": "<testsuite><testcase"})
    github.upload("changed", report("changed"))["digest"] = "sha256:" + "0" * 64
    github.upload("newer", {"ledger.toml": "format = 2"})
    github.upload("damaged", {"ledger.toml": "format = 1", f"log/{'0' * 64}.jsonl": "x"})
    github.upload("sound", report("sound"))
    ran = backfill("--format", "json")
    assert ran.json["artifacts"]["refused"] == ran.err.count("passed over artifact") == 4
    assert "'cut': cut.zip/junit.xml" in ran.err
    assert cases(book) == ["sound"]


def test_a_short_rate_limit_is_waited_out_and_a_long_one_resumed(
    book, github, backfill, monkeypatch
):
    waits, limits = [], ["3", "3600"]
    monkeypatch.setattr(client, "sleep", waits.append)
    github.upload("junit", report("a"))
    github.upload("junit", report("b"))

    def limited(path):
        is_limited = limits and path.endswith("/2/zip")
        return is_limited and (429, {"retry-after": limits.pop(0)}, {"message": "Slow down"})

    github.interpose = limited
    assert "the rate limit is reached, so try again" in backfill(code=2).err
    assert (len(waits), cases(book)) == (1, ["a"])
    backfill()
    assert (len(github.downloads), cases(book)) == (2, ["a", "b"])


def test_a_refusal_or_nonsense_makes_no_store(github, backfill, monkeypatch, store):
    github.artifacts.append({"name": "no id"})
    assert "does not describe an artifact" in backfill(code=2).err
    monkeypatch.setenv("LEDGER_FORGE_TOKEN", "another-token")
    assert "the token is wrong" in backfill(code=2).err
    assert not store.exists()


def test_the_listing_stops_at_since(book, github, backfill):
    for _ in range(28):
        github.upload("junit", report("a"))
    asked = []
    github.interpose = asked.append
    backfill("--since", "2024-03-28")
    assert (len(github.downloads), sum("/artifacts?" in path for path in asked)) == (1, 11)
