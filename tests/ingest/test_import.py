import json

import pytest

from ledger import ConflictError, InputError, Ledger
from ledger.ingest import rows as reading
from ledger.process import workers as parallel
from tests.commands import git
from tests.processes import run_pytest
from tests.stores import column, count, kept_files, problem_kinds, segments, trial, write_lines

PASS, FAIL = {"case_id": "a", "outcome": "passed"}, {"case_id": "a", "outcome": "failed"}
FLAKY_SUITE = """
import os, pathlib

def test_steady():
    pass

def test_races():
    # The first run of every three loses the race.
    tally = pathlib.Path("tally")
    with tally.open("a") as file:
        file.write("x")
    assert len(tally.read_text()) % 3 != 1, f"lost the race in process {os.getpid()}"

def test_regressed():
    assert int(os.environ["RUN"]) < 1
"""


def junit(path, *, dated=True, failing=(), cases=("a", "b")):
    stamp = 'timestamp="2026-01-01T00:00:00"' if dated else ""
    body = "".join(
        f'<testcase classname="c" name="{case}">{"<failure/>" * (case in failing)}</testcase>'
        for case in cases
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<testsuite name="s" {stamp}>{body}</testsuite>')
    return path


def totals(done):
    return done.appended, done.duplicates, done.retracted, done.revived


@pytest.mark.slow
def test_real_pytest_runs_show_which_test_is_flaky(tmp_path, cli):
    (tmp_path / "test_shop.py").write_text(FLAKY_SUITE)
    for run in range(4):
        run_pytest(f"--junitxml=reports/{run}.xml", RUN=str(run))
        cli("import", f"reports/{run}.xml", "--commit", f"commit-{run}")
    rows = cli("rates", "--min-trials", "4", "--format", "json").json
    assert [(row["case_id"], row["status"], row["recent"]) for row in rows] == [
        ("test_shop::test_regressed", "broken", "PFFF"),
        ("test_shop::test_races", "flaky", "FPPF"),
        ("test_shop::test_steady", "passing", "PPPP"),
    ]
    cli("verify")


def test_importing_again_changes_nothing(book, store, tmp_path):
    write_lines(tmp_path / "in/own.jsonl", PASS, PASS, FAIL)
    junit(tmp_path / "in/junit.xml")
    assert totals(book.import_files("in")) == (5, 0, 0, 0)
    before = kept_files(store)
    resaved = tmp_path / "own.jsonl"
    resaved.write_text(
        (tmp_path / "in/own.jsonl").read_text().replace("\n", "\r\n"), "utf-16", newline=""
    )
    assert totals(book.import_files(["in/junit.xml", resaved])) == (0, 5, 0, 0)
    assert kept_files(store) == before


def test_shards_of_one_run_stay_apart(book, tmp_path):
    junit(tmp_path / "in/linux.xml")
    junit(tmp_path / "in/mac.xml", failing="a")
    assert book.import_files("in", fields={"run_id": "7"}).appended == 4


@pytest.mark.parametrize(("dated", "stored"), [(True, 2), (False, 6)])
def test_identical_files_are_different_runs_only_if_undated(book, tmp_path, caplog, dated, stored):
    for run in range(3):
        junit(tmp_path / f"in/{run}/test.xml", dated=dated)
    assert book.import_files("in").appended == stored
    assert not caplog.text
    assert book.import_files("in").appended == 0
    assert ("--run-id" in caplog.text) is not dated


def test_flags_win_and_maps_merge(book, tmp_path):
    write_lines(tmp_path / "a.jsonl", PASS | {"run_id": "own", "params": {"os": "mac", "t": "1"}})
    (stored,) = book.import_files("a.jsonl", fields={"run_id": "flag", "params": {"t": "0"}}).sample
    assert (stored["run_id"], stored["params"]) == ("flag", {"os": "mac", "t": "0"})


def test_a_dated_file_has_one_subject(book, tmp_path):
    junit(tmp_path / "dated.xml")
    junit(tmp_path / "undated.xml", dated=False)
    book.import_files(["dated.xml", "undated.xml"], fields={"model": "a", "run_id": "1"})
    with pytest.raises(InputError, match=r"dated\.xml: .*model 'a'.*--replace"):
        book.import_files("dated.xml", fields={"model": "b"})
    assert book.import_files("undated.xml", fields={"model": "b"}).appended == 2
    book.retract(run="1", reason="wrong model")
    assert book.import_files("dated.xml", fields={"model": "b"}).appended == 2


def test_a_plain_import_never_revives(book, tmp_path, caplog):
    junit(tmp_path / "a.xml")
    book.import_files("a.xml", fields={"run_id": "7"})
    book.retract(run="7", reason="outage")
    assert totals(book.import_files("a.xml", fields={"run_id": "7"})) == (0, 2, 0, 0)
    assert count(book) == 0
    assert "retracted; --replace would revive" in caplog.text


@pytest.mark.slow
def test_replace_there_and_back_ends_where_it_began(book, tmp_path):
    junit(tmp_path / "a.xml")
    book.import_files("a.xml", fields={"model": "A"})
    began = column(book, "SELECT id FROM trials ORDER BY id")
    for model, expected in [
        ("B", (2, 0, 2, 0)),
        ("A", (0, 0, 2, 2)),
        ("B", (0, 0, 2, 2)),
        ("A", (0, 0, 2, 2)),
        ("A", (0, 2, 0, 0)),
    ]:
        assert totals(book.import_files("a.xml", fields={"model": model}, replace=True)) == expected
        assert column(book, "SELECT model FROM trials") == [model] * 2
    assert column(book, "SELECT id FROM trials ORDER BY id") == began
    assert book.verify().ok


def test_replace_touches_only_what_an_edit_changed(book, tmp_path):
    def outcomes():
        return dict(book.sql("SELECT case_id, outcome FROM trials WHERE run_id = '7'").fetchall())

    run = {"run_id": "7"}
    book.import_files(junit(tmp_path / "a.xml", cases="abc"), fields={"run_id": "6"})
    book.import_files(junit(tmp_path / "a.xml", cases="abc"), fields=run)
    edited = junit(tmp_path / "a.xml", cases="abd", failing="b")
    assert totals(book.import_files(edited, fields=run, replace=True)) == (2, 1, 2, 0)
    assert outcomes() == {"c::a": "passed", "c::b": "failed", "c::d": "passed"}
    assert totals(book.import_files(edited, fields=run)) == (0, 3, 0, 0)
    original = junit(tmp_path / "a.xml", cases="abc")
    assert totals(book.import_files(original, fields=run, replace=True)) == (0, 1, 2, 2)
    assert outcomes() == dict.fromkeys(["c::a", "c::b", "c::c"], "passed")
    assert (count(book, "run_id = '6'"), problem_kinds(book)) == (3, [])


def test_a_regraded_trial_conflicts_until_replaced(book, tmp_path):
    key = {"run_id": "7", "repetition": 1}
    book.import_files(write_lines(tmp_path / "first.jsonl", PASS | key))
    regraded = write_lines(tmp_path / "second.jsonl", PASS | key | {"case_id": "b"}, FAIL | key)
    with pytest.raises(ConflictError, match=r"second\.jsonl: line 2: .*outcome is 'passed' there"):
        book.import_files(regraded)
    assert totals(book.import_files(regraded, replace=True)) == (2, 0, 1, 0)


def test_reviving_one_trial_leaves_the_rest_of_its_retraction(book, tmp_path):
    for name in "ab":
        book.import_files(junit(tmp_path / f"{name}.xml", cases=name), fields={"run_id": "7"})
    book.retract(run="7", reason="outage")
    book.import_files("a.xml", fields={"run_id": "7"}, replace=True)
    assert column(book, "SELECT case_id FROM trials") == ["c::a"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"case_id": "a", "outcome": "maybe"}', "outcome: expected passed"),
        ('{"case_id": "a"}', "outcome is missing"),
        ('{"case_id": "a", "outcome": "passed", "duration": 1}', "did you mean 'duration_s'"),
        ('{"case_id": "a", "outcome": "passed", "duration_s": NaN}', "finite"),
        ('{"case_id": "a", "outcome": "passed", "counts": {"n": 9007199254740993}}', "double"),
        ('{"case_id": "a", "outcome": "passed", "prompt": "abcdef"}', "no prompt in the store"),
        ('{"case_id": "a", "outc', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"id": "' + "0" * 64 + '", "record": {"kind": "trial"}}', "does not match its id"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_bad_line_fails_the_whole_import_and_leaves_no_store(cli, tmp_path, line, cause):
    junit(tmp_path / "good.xml")
    (tmp_path / "bad.jsonl").write_text(f"{json.dumps(PASS)}\n\n{line}\n{json.dumps(PASS)}\n")
    error = cli("import", "good.xml", "bad.jsonl", code=2).err
    assert "bad.jsonl: line 3: " in error
    assert cause in error
    assert not (tmp_path / "store").exists()


def test_a_dry_run_shows_what_would_be_stored(cli, store, tmp_path):
    junit(tmp_path / "in/a.xml", failing="a")
    (tmp_path / "in/notes.txt").write_text("hello")
    ran = cli("import", "in", "--dry-run")
    assert all(word in ran.out for word in ("junit", "c::a", "would append 2 trials"))
    assert "notes.txt" in ran.err
    assert not store.exists()


def test_a_folder_without_results_is_an_error(cli, tmp_path):
    (tmp_path / "in").mkdir()
    assert "no result file" in cli("import", "in", code=2).err


def test_standard_input(cli):
    ran = cli("import", "-", "--format", "json", stdin=b"case_id,outcome\na,passed\na,failed\n")
    assert (ran.json["appended"], ran.json["duplicates"]) == (2, 0)


def test_a_file_is_kept_only_on_request(book, store, tmp_path):
    book.import_files(junit(tmp_path / "a.xml"))
    assert not (store / "objects").exists()
    book.import_files("a.xml", keep=True)
    book.restore(book.log(kind="import")[0]["id"], "copy.xml")
    assert (tmp_path / "copy.xml").read_bytes() == (tmp_path / "a.xml").read_bytes()


def test_what_a_store_gives_out_imports_back_untouched(book, store, cli, tmp_path):
    ids = book.extend(
        [trial("=a", scores={"q": 1e-9}), trial(retry=0, params={"t": "0"}, message="x\ny")]
    )
    with Ledger.open(tmp_path / "other", create=True) as other:
        other.import_files(segments(store))
        assert column(other, "SELECT id FROM trials ORDER BY id") == sorted(ids)
    for output in ("json", "csv"):
        (tmp_path / "out").write_text(cli("sql", "FROM trials", "--format", output).out)
        assert totals(book.import_files("out")) == (0, 2, 0, 0)


def test_here_takes_the_commit_and_identities_only_when_asked(book, tmp_path, monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "JENKINS_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "c.py").write_text("def a(): pass")
    git(tmp_path, "init", "-b", "trunk")
    git(tmp_path, "add", "c.py")
    git(tmp_path, "commit", "-m", "Add a test")

    def imported(run, **options):
        report = junit(tmp_path / "report.xml", cases="a")
        return book.import_files(report, fields={"run_id": run}, **options).sample[0]

    assert "commit_sha" not in imported("1")
    first = imported("2", here=True)
    assert (first["commit_sha"], first["branch"]) == (git(tmp_path, "rev-parse", "HEAD"), "trunk")
    assert imported("3", here=True)["series_identity"] == first["series_identity"]
    (tmp_path / "c.py").write_text("def a(): assert 0")
    assert imported("4", here=True)["series_identity"] != first["series_identity"]


@pytest.mark.slow
def test_worker_processes_store_the_same_trials(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("case_id,outcome\n" + "a,passed\n" * 2500)
    path = write_lines(tmp_path / "a.jsonl", *[PASS, FAIL, PASS | {"retry": 0}] * 50)

    def imported(name):
        with Ledger.open(tmp_path / name, create=True) as book:
            prompt = book.add("prompt", text="x")
            return totals(book.import_files([path, "a.csv"], fields={"prompt": prompt})), column(
                book, "SELECT id FROM trials ORDER BY id"
            )

    alone = imported("alone")
    monkeypatch.setattr(parallel, "_LEAST_BYTES", 0)
    monkeypatch.setattr(reading, "_PIECE_BYTES", 500)
    assert imported("spread") == alone
    assert alone[0] == (2601, 49, 0, 0)
    path.write_text(path.read_text() + "{\n")
    with pytest.raises(InputError, match="line 151"):
        imported("failing")


SHEET = "Question,Arm,Small,Large,Date\nq1,v1,pass,7,2026-03-01\nq1,v2,fail,2,2026-03-01\n"


@pytest.mark.parametrize("dated", [{}, {"started_at": "Date"}])
def test_a_second_mapping_never_counts_a_sheet_twice(book, tmp_path, dated):
    (tmp_path / "a.csv").write_text(SHEET)
    first = {"case_id": "Question", "outcome": "Small"} | dated
    book.import_files("a.csv", mapping=first)
    assert book.import_files("a.csv", mapping=first | {"labels.arm": "Arm"}).duplicates == 2
    second = first | {"params.arm": "Arm"}
    with pytest.raises(InputError, match=r"another --map.*--replace"):
        book.import_files("a.csv", mapping=second)
    assert totals(book.import_files("a.csv", mapping=second, replace=True)) == (2, 0, 2, 0)
    assert totals(book.import_files("a.csv", mapping=second)) == (0, 2, 0, 0)
    assert column(book, "SELECT params['arm'] FROM trials ORDER BY 1") == ["v1", "v2"]


def test_a_dated_sheet_may_have_a_column_for_each_model(book, tmp_path, caplog):
    def imported(outcome, model, **options):
        mapping = {"case_id": "Question", "started_at": "Date", "outcome": outcome}
        return book.import_files("a.csv", mapping=mapping, fields={"model": model}, **options)

    (tmp_path / "a.csv").write_text(SHEET)
    imported("Large", "large", pass_mark=5)
    assert imported("Small", "smal").appended == 2
    assert "twice" not in caplog.text
    assert totals(imported("Small", "small", replace=True)) == (2, 0, 2, 0)
    assert column(book, "SELECT DISTINCT model FROM trials ORDER BY 1") == ["large", "small"]


def test_a_mapping_that_needed_a_pass_mark_can_be_replaced(book, tmp_path):
    (tmp_path / "a.csv").write_text(SHEET)
    book.import_files("a.csv", mapping={"case_id": "Question", "outcome": "Large"}, pass_mark=1)
    book.import_files("a.csv", mapping={"case_id": "Question", "outcome": "Small"}, replace=True)
    assert column(book, "SELECT outcome FROM trials ORDER BY 1") == ["failed", "passed"]


@pytest.mark.slow
def test_a_file_that_grew_says_how_to_take_its_old_rows_out(cli, book, tmp_path):
    cli("import", write_lines(tmp_path / "a.jsonl", PASS))
    warning = cli("import", write_lines(tmp_path / "a.jsonl", PASS, FAIL)).err
    cli(*warning.split("`")[1].split()[1:])
    assert count(book) == 2
    assert not cli("import", write_lines(tmp_path / "a.jsonl", PASS, FAIL, FAIL), "--replace").err
    assert count(book) == 3
    for run in "12":
        assert not cli("import", write_lines(tmp_path / "b.jsonl", PASS | {"run_id": run})).err
        assert not cli("import", junit(tmp_path / "c.xml", cases=run)).err


def test_a_short_cell_names_its_prompt(book, tmp_path):
    (tmp_path / "a.csv").write_text(f"case_id,outcome,Text\na,pass,v1\na,pass,{'word ' * 20}\n")
    book.import_files("a.csv", mapping={"prompt": "Text"})
    assert sorted(row["record"]["name"] for row in book.log(kind="prompt")) == ["Text", "v1"]


def test_a_sheet_that_cannot_be_read_yet_has_its_columns_named(cli, tmp_path):
    (tmp_path / "a.csv").write_text("Results of March;;\n;;\nQuestion;Arm;Result\nq;v1;pass\n")
    assert "the columns are 'Question', 'Arm', 'Result'" in cli("import", "a.csv", code=2).err
    error = cli("import", "a.csv", "--map", "case_id=Question", code=2).err
    assert "a.csv: no column holds outcome" in error
    assert "did you mean 'table'" in cli("import", "a.csv", "--from", "csv", code=2).err
