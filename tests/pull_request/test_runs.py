"""A recorded run speaks for a head only while the files that it covered are unchanged."""

import sys
from unittest import mock

import pytest

from ledger.pins import review_runs
from tests.pins.samples import b3, sha

WRITES = (sys.executable, "-c", "open('out.xml', 'w').write('<ok/>'); print('done', end='')")


@pytest.fixture
def record(pr, cli):
    pr.commit({"src/app.py": "2\n", ".gitignore": "out.xml\n"})

    def run(*flags, command=("--tool", "lint", "--exit-status", "0"), **options):
        return cli("review", "--record", *flags, *command, **options)

    return run


def current(pr):
    return [run["current"] for run in pr.review()["runs"]]


def statuses(cli, text):
    ran = cli("pins", "-", "--format", "json", stdin=text.encode(), code=None)
    return [row["status"] for row in ran.json]


def test_a_run_is_stored_with_its_head_base_version_status_and_hashes(pr, record, cli):
    flags = ("--base", "main", "--tool-version", "3.1", "--output", "out.xml", "--format", "json")
    run = record(*flags, command=("--", *WRITES)).json
    stored = cli("show", run["id"], "--format", "json").json
    assert [stored[key] for key in ("kind", "head", "base", "tool_version", "exit_status")] == [
        *("review", pr.git("rev-parse", "HEAD"), pr.git("rev-parse", "main"), "3.1", 0)
    ]
    assert stored["outputs"] == {
        "out.xml": {"path": "out.xml", "sha256": sha("<ok/>"), "blake3": b3("<ok/>"), "size": 5},
        "stdout": {"sha256": sha("done"), "blake3": b3("done"), "size": 4},
    }
    assert list(pr.store.glob("objects/*/*")) == []
    cli("verify")


def test_a_failed_run_is_stored_and_pointed_out(pr, record):
    ran = record(command=("--", sys.executable, "-c", "raise SystemExit(7)"), code=1)
    assert "Validated" not in ran.out
    (remark,) = pr.remarks("runs")
    assert remark.startswith("warning: : Current:")
    assert "exited with 7" in remark


@pytest.mark.slow
def test_a_push_makes_it_historical_and_a_revert_current_again(pr, record):
    record()
    pr.commit({})
    assert current(pr) == [True]
    pr.commit({"src/app.py": "3\n"})
    assert current(pr) == [False]
    assert "Historical: lint exited with 0" in pr.run().out
    pr.commit({"src/app.py": "2\n"})
    assert current(pr) == [True]
    (pr.root / "src/app.py").chmod(0o755)
    pr.commit({})
    assert current(pr) == [False]


def test_after_a_rebase_it_is_current_only_if_what_it_covered_is_unchanged(pr, record):
    record("--covers", "src")
    record()
    pr.commit({})
    pr.on_main({"README.md": "# The shop\n"})
    pr.git("rebase", "main")
    assert current(pr) == [True, False]
    pr.on_main({"src/new.py": ""})
    pr.git("rebase", "main")
    assert current(pr) == [False, False]


def test_a_run_on_uncommitted_changes_is_no_claim_about_its_head(pr, record):
    pr.write({"src/app.py": "3\n"})
    assert "on uncommitted changes to commit" in record().out
    pr.write({"src/app.py": "2\n"})
    assert current(pr) == [False]
    pr.commit({"src/app.py": "3\n"})
    assert current(pr) == [True]


@pytest.mark.parametrize("keep", [(), ("--keep",)])
def test_what_it_prints_are_pins_that_go_stale_with_the_head(pr, record, cli, keep):
    said = record("--output", "out.xml", *keep, command=("--", *WRITES)).out
    assert len(list(pr.store.glob("objects/*/*"))) == 2 * len(keep)
    (pr.root / "out.xml").unlink()
    pr.commit({})
    assert statuses(cli, said) == ["ok"] * 4
    pr.commit({"src/app.py": "3\n"})
    assert statuses(cli, said) == ["stale"] * 4


def test_a_review_records_itself(pr, cli):
    pr.commit({"a.md": f"`src/app.py` (`{sha('other')}`)"})
    found = pr.review("--record")
    (run,) = pr.review()["runs"]
    assert (run["id"], run["tool"], run["exit_status"]) == (found["id"], "evidence-ledger", 1)
    assert cli("--version").out.split()[-1] == run["tool_version"]
    (kept,) = pr.store.glob("objects/*/*")
    assert sha(kept.read_text()) == run["outputs"]["checks"]["sha256"]
    assert "is a mismatch" in kept.read_text()


def test_a_recorded_review_hashes_the_work_tree_once(pr, record):
    run = record("--format", "json").json
    pr.write({"README.md": f"Checked in record `{run['id']}`.\n"})
    with mock.patch.object(review_runs, "working_files", wraps=review_runs.working_files) as hashed:
        assert pr.review("--record")["id"]
    assert hashed.call_count == 1
