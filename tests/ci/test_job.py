"""A job from its fetch to its push."""

import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from ledger import InputError, Ledger, StoreError
from ledger.sharing.job import fetch_batches
from tests.ci.jobs import PARTIAL, SOUND, calls, ci, decisions, report, rows, script
from tests.commands import git, run_installed

pytestmark = pytest.mark.usefixtures("team")
slow = pytest.mark.slow
PULL = "refs/pull/7/merge"
BROKEN = SOUND | {"b": False}


def test_a_first_run_needs_no_set_up(team):
    ran = team.job(1, (SOUND, 0, "the runner's words\n"))
    assert ran.out.startswith("the runner's words\n")
    assert ran.err == ""
    assert rows("SELECT DISTINCT run_id, branch FROM trials", team.remote) == [("1", "main")]
    assert decisions(team.remote) == ["pass"]
    assert "Ledger gate: pass" in team.summary.read_text()


@slow
def test_identical_reports_count_in_every_round_and_attempt(team):
    team.job(1, BROKEN, code=1, ref=PULL)
    ran = team.job(1, BROKEN, BROKEN, SOUND, ref=PULL, attempt=2)
    assert ran.err.count("ledger ci: round") == 2
    assert "warning" not in ran.err
    tries = rows(
        "SELECT attempt, labels['round'], retry FROM trials WHERE case_id = 'b' ORDER BY 1, 3"
    )
    assert tries == [
        (attempt, str(retry + 1) if retry else None, retry)
        for attempt, rounds in ((1, 6), (2, 3))
        for retry in range(rounds)
    ]
    with Ledger.open(team.remote) as book:
        assert book.verify().ok


@slow
def test_a_change_inherits_mains_failure_and_main_stays_red(team):
    with Ledger.open(team.remote, create=True) as book:
        book.extend(
            {"case_id": case, "run_id": str(run), "branch": "main"}
            | ({"outcome": "passed"} if ok else {"outcome": "failed", "message": "it broke"})
            for run in range(1, 5)
            for case, ok in BROKEN.items()
        )
    assert "::warning title=inherited%3A b::Not yours." in team.job(5, BROKEN, ref=PULL).out
    assert calls() == ["1"]
    assert "::error title=broken%3A b::" in team.job(6, BROKEN, code=1).out


@slow
def test_each_leg_is_judged_alone(team, cli):
    team.job(1, (None, 137, ""), code=1, options=["--leg", "one"])
    team.job(1, SOUND, options=["--leg", "two"])
    team.job(1, SOUND, options=["--leg", "two"], attempt=2)
    cli("gate", "--method", "rerun", "--run", "1", code=1)
    team.job(1, SOUND, options=["--leg", "one"], attempt=3)
    cli("gate", "--method", "rerun", "--run", "1")


@slow
def test_where_nothing_counts_attempts_a_repeated_run_is_the_next():
    script((None, 1, ""))
    ci("--run-id", "9", code=1)
    script(SOUND)
    ci("--run-id", "9")
    assert rows("SELECT DISTINCT attempt FROM trials WHERE case_id = 'a'") == [(2,)]


@slow
def test_two_jobs_under_one_leg_are_told_so(team):
    team.job(1, SOUND)
    assert "its own --leg" in team.job(1, {"d": True}).err


@slow
def test_a_rerun_that_grades_nothing_uses_up_its_round():
    script(BROKEN, ("<testsuite/>", 0, ""), (None, 0, ""))
    Path("gate.toml").write_text("max_rounds = 3")
    ci(*PARTIAL, "--policy", "gate.toml", code=3)
    assert calls() == ["1", "2 b", "3"]
    assert rows("SELECT count(*) FROM trials WHERE outcome = 'skipped'") == [(2,)]
    assert Path("junit.xml").read_text() == report(BROKEN)


@slow
def test_a_template_that_cannot_start_is_followed_by_the_whole_command():
    script(BROKEN, SOUND, SOUND)
    assert "round 2 did not run" in ci("--rerun", "no-such-program {ids}").err
    assert calls() == ["1", "3"]


@slow
def test_time_and_rounds_have_a_budget():
    script(BROKEN)
    slow_rerun = ("--rerun", "sh -c 'sleep 60' {ids}", "--rerun-timeout", "0.3")
    assert "reruns have had their 0.3 s" in ci(*slow_rerun, code=3).err
    Path("gate.toml").write_text("max_rounds = 2")
    assert "are spent" in ci("--policy", "gate.toml", code=3).out
    assert calls() == ["1", "1", "2"]


@slow
def test_only_fresh_files_of_a_folder_count_and_none_is_lost(monkeypatch):
    Path("out").mkdir()
    others = {"out/old.xml": report({"old": False}), "out/notes.txt": "mine", "out/x.zip": "PK\3\4"}
    for name, text in others.items():
        Path(name).write_text(text)
    monkeypatch.setenv("REPORT", "out/new.xml")
    script(BROKEN, {"b": True})
    for results in ("out", "out/*.xml"):
        ci(*PARTIAL, results=results)
        left = {str(path): path.read_text() for path in Path("out").iterdir()}
        assert left == others | {"out/new.xml": report(BROKEN)}
    assert rows("SELECT count(*) FROM trials WHERE case_id = 'old'") == [(0,)]


@slow
def test_a_table_is_read_with_the_imports_options(cli):
    append = 'echo "q,mark" >> r.csv; for _ in 1 2; do echo "a,0.$LEDGER_ROUND" >> r.csv; done'
    reading = ("--map", "case_id=q", "--map", "outcome=mark", "--pass-mark", "0.2")
    fields = ("--param", "os=linux", "--label", "team=pay")
    cli("ci", "--results", "r.csv", *reading, *fields, "--", "sh", "-c", append)
    assert rows("SELECT retry, outcome, params['os'], labels['team'] FROM trials ORDER BY 1") == [
        *[(0, "failed", "linux", "pay")] * 2,
        *[(1, "passed", "linux", "pay")] * 2,
    ]


@slow
def test_new_cases_are_repeated_on_request(team):
    team.job(1, SOUND)
    rounds = SOUND | {"new": True}, {"new": True}, {"new": False}
    team.job(2, *rounds, ref=PULL, options=["--repeat-new", "4", *PARTIAL], code=1)
    assert calls() == ["1", "2 new", "3 new"]


@slow
@pytest.mark.parametrize(("ref", "level"), [("refs/heads/main", "error"), (PULL, "notice")])
def test_a_remote_out_of_reach_costs_no_verdict(team, ref, level):
    team.remote.mkdir()
    (team.remote / "ledger.toml").write_text("not a store's settings")
    ran = team.job(1, SOUND, ref=ref)
    assert "judged as on a first run" in ran.err
    said = "the push failed" if level == "error" else "this run was not pushed"
    assert said in ran.err
    assert f"\n::{level} title=ledger ci::{said}" in ran.out
    assert f"> **{level.title()}:** {said}" in team.summary.read_text()


@slow
@pytest.mark.parametrize(
    ("ref", "last", "code"), [(PULL, BROKEN, 1), ("refs/heads/main", SOUND, 0)]
)
def test_a_remote_that_drops_later_costs_no_verdict_either(team, monkeypatch, ref, last, code):
    team.job(1, SOUND)
    with Ledger.open("laptop", create=True) as book:
        book.pull(team.remote)
        book.rename("c", "d")  # the gate must then read main's runs themselves
        book.push(team.remote)
    monkeypatch.setattr(
        "ledger.ci.remote.fetch_batches", Mock(side_effect=StoreError("it is down"))
    )
    ran = team.job(2, BROKEN, last, last, ref=ref, code=code, options=["--format", "json"])
    assert "judged as on a first run: it is down" in ran.err
    assert decisions(team.remote)[0] == ran.json["verdict"]
    assert rows("SELECT count(*) FROM trials WHERE run_id = '2'", team.remote) == [
        (3 * len(calls()),)
    ]
    monkeypatch.setattr("ledger.ci.remote.fetch_batches", fetch_batches)
    assert team.job(3, {"a": True, "b": True, "d": True}).err == ""
    with Ledger.open(team.remote) as book:
        assert book.verify().problems == []


@slow
def test_a_job_may_cite_a_record_that_only_the_remote_has(team):
    with Ledger.open(team.remote, create=True) as book:
        prompt = book.add("prompt", name="terse", text="Be brief.")
    for run, given in enumerate([prompt, prompt, "terse"], 1):
        team.job(run, SOUND, options=["--prompt", given])
    assert rows("SELECT DISTINCT prompt FROM trials", team.remote) == [(prompt,)]
    assert "'wordy'" in team.job(4, SOUND, options=["--prompt", "wordy"], code=2).err
    assert not Path("calls").exists()


@slow
def test_a_cases_name_stays_text(team):
    name = "x,y::z%0A @all <img src=x> [a](b)"
    ran = team.job(1, ({name: False, "a": True}, 1, "no line end"), {name: True}, options=PARTIAL)
    title = "flaky%3A x%2Cy%3A%3Az%250A @all <img src=x> [a](b)"
    assert f"\n::warning title={title}::" in ran.out
    assert f"`{name}`" in team.summary.read_text()


@slow
def test_a_run_with_no_branch_is_never_mains(cli):
    script(SOUND)
    assert "give --branch" in ci("--remote", "remote").err
    ci("--remote", "remote")
    assert rows("SELECT count(DISTINCT run_id), list(DISTINCT branch) FROM trials") == [
        (2, ["detached"])
    ]


@slow
def test_the_default_branch_is_main(team):
    event = {"repository": {"default_branch": "trunk"}}
    ran = team.job(1, SOUND, ref="refs/heads/trunk", event=event, options=["--format", "json"])
    assert ran.json["figures"]["on_main"]


@pytest.mark.parametrize(
    "bad",
    [
        ("--from", "nonesuch"),
        ("--encoding", "nonesuch"),
        ("--rerun", "'"),
        ("--rerun-timeout", "-1"),
        ("--repeat-new", "0"),
        ("--policy", "absent.toml"),
        ("--remote", "ftp://localhost/x"),
        ("--results", "-"),
        ("--map", "nonesuch=x"),
        ("--attempt", "0"),
    ],
)
def test_bad_input_costs_no_run(bad):
    script(SOUND)
    ci(*bad, code=2)
    assert not Path("calls").exists()


def test_the_library_does_the_same(book):
    script(SOUND)
    decision = book.ci(["sh", "runner.sh"], results=Path("junit.xml"), leg="one", partial=True)
    assert (decision.verdict, decision.question["leg"]) == ("pass", "one")
    with pytest.raises(InputError, match="a list of words"):
        book.ci("sh runner.sh", results="junit.xml")


@slow
def test_real_pytest_in_a_checkout(team):
    team.machine(1)
    Path("test_shop.py").write_text(
        "import os\n"
        "def test_steady(): pass\n"
        "def test_flaky(): assert os.environ['LEDGER_ROUND'] == '2'\n"
    )
    git(".", "init", "--quiet")
    git(".", "add", ".")
    git(".", "commit", "--quiet", "--message", "first")
    command = (sys.executable, "-m", "pytest", "--junitxml", "junit.xml")
    ran = run_installed("ci", "--remote", team.remote, "--results", "junit.xml", "--", *command)
    assert "1 failed, 1 passed" in ran.out
    assert 'failures="1"' in Path("junit.xml").read_text()
    assert rows(
        "SELECT list(outcome ORDER BY retry), list(DISTINCT commit_sha),"
        " count(DISTINCT series_identity) FROM trials WHERE case_id LIKE '%flaky'",
        team.remote,
    ) == [(["failed", "passed"], [git(".", "rev-parse", "HEAD")], 1)]


@slow
def test_what_a_rerun_left_out_is_not_stored_as_skipped():
    left_out = '<testcase name="a"><skipped/></testcase></testsuite>'
    script(BROKEN, (report({"b": True}).replace("</testsuite>", left_out), 0, ""))
    ci(*PARTIAL)
    assert rows("SELECT case_id FROM trials WHERE labels['round'] = '2'") == [("b",)]


@slow
def test_once_a_rerun_misses_its_case_the_rest_are_whole():
    script(BROKEN | {"b": True, "d in 5ms": False}, ("<testsuite/>", 0, ""))
    ci(*PARTIAL, "--strip", "duration", code=1)
    assert calls() == ["1", "2 d", "3", "4", "5", "6", "7"]


def cut_short(files):
    for file in files:
        file.chmod(0o600)
        file.write_bytes(file.read_bytes()[:100])


@slow
@pytest.mark.parametrize("damaged", ["log/*", "objects/*/*"])
def test_a_job_mends_its_cached_store(team, damaged):
    team.job(1, SOUND)
    cached = Path("store").absolute()
    cut_short(cached.glob(damaged))
    ran = team.job(2, SOUND, ref=PULL, options=["--store", cached])
    assert "no history" not in ran.err
    with Ledger.open(cached) as book:
        assert book.verify().ok


@slow
@pytest.mark.parametrize("damaged", ["log/*", "objects/*/*"])
def test_a_damaged_remote_costs_no_verdict(team, damaged):
    team.job(1, SOUND)
    cut_short(team.remote.glob(damaged))
    assert "as on a first run" in team.job(2, SOUND, ref=PULL).err
