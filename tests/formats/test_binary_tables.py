"""Parquet and workbooks read like the same table as CSV."""

import io
from datetime import datetime, timedelta

import duckdb
import openpyxl
import pytest

from ledger.errors import InputError
from ledger.sources import archives
from tests.formats.opening import trials_at, trials_in, values, write

MAPPED = {"mapping": {"case_id": "Task", "outcome": "Grade"}, "pass_mark": 0.7}
CSV = """Task,Grade,started_at,duration_s,cached,params.n
7,0.7,2026-03-01 12:00:00,90,true,3
8,,,,false,
"""
ROWS = [
    ["Task", "Grade", "started_at", "duration_s", "cached", "params.n"],
    [7, 0.7, datetime(2026, 3, 1, 12), timedelta(seconds=90), True, 3.0],
    [8, None, None, None, False],
]


def parquet(path, query):
    duckdb.connect().sql(query).write_parquet(str(path))
    return path


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_the_same_trials_as_csv(tmp_path):
    expected = trials_in(tmp_path, CSV, **MAPPED)
    assert values(expected, "outcome") == ["passed", "ungradable"]
    book = workbook(Notes=[["about"]], Results=[["A title"], [], *ROWS])
    assert trials_in(tmp_path, book, **MAPPED) == expected
    query = """FROM (VALUES
        (7, 0.7::FLOAT, TIMESTAMPTZ '2026-03-01 13:00:00+01', INTERVAL 90 SECOND, true, 3),
        (8, NULL, NULL, NULL, false, NULL)
    ) t(Task, Grade, started_at, duration_s, cached, "params.n")"""
    assert trials_at(tmp_path, parquet(tmp_path / "it's [1].parquet", query), **MAPPED) == expected


def test_a_path_reaches_into_parquet(tmp_path):
    path = parquet(tmp_path / "a", "SELECT {id: 'a'} task, [{ok: true}] tries, MAP {'q': 1} scores")
    trials = trials_at(tmp_path, path, mapping={"case_id": "task.id", "outcome": "tries.0.ok"})
    assert values(trials, "case_id", "outcome", "scores") == [("a", "passed", {"q": 1})]


TABLE = [["case_id", "outcome"], ["a", "pass"]]


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({"A": [*TABLE, [], ["b", "maybe"]]}, "sheet 'A', row 4: outcome: expected passed"),
        ({"A": [*TABLE, ["b", "pass", "why"]]}, "row 3: there are more cells"),
        ({"A": TABLE, "B": TABLE}, "several sheets could be the results: 'A', 'B'"),
        ({"A": ROWS}, "the columns are 'Task', 'Grade'.*--map case_id=COLUMN"),
    ],
)
def test_faults_of_a_workbook_are_located(tmp_path, sheets, cause):
    with pytest.raises(InputError, match=cause):
        trials_in(tmp_path, workbook(**sheets))


def test_faults_of_parquet_are_located(tmp_path):
    path = parquet(tmp_path / "a", "SELECT 'a' case_id, unnest(['pass', 'maybe']) outcome")
    with pytest.raises(InputError, match="row 2: outcome: expected passed"):
        trials_at(tmp_path, path)
    with pytest.raises(InputError, match="the Parquet is damaged"):
        trials_in(tmp_path, path.read_bytes()[:-9])


def test_bombs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**16)
    monkeypatch.setattr(archives, "MAX_RATIO", 1)
    for text, rows in [("a", 10**5), ("a" * 1000, 100)]:
        path = parquet(tmp_path / "a", f"SELECT '{text}' case_id, 1 outcome FROM range({rows})")
        with pytest.raises(InputError, match="over the limit"):
            trials_at(tmp_path, path)
    with pytest.raises(InputError, match="over the limit"):
        trials_in(tmp_path, workbook(A=[TABLE[0], *[["a" * 1000, 1]] * 100]))


def test_a_folder_gives_each_table_once(tmp_path, cli):
    write(tmp_path / "in/a.csv", "case_id,outcome\na,pass\n")
    for name, rows in {"a": TABLE, "b": [TABLE[0], ["b", "fail"]], "budget": ROWS}.items():
        write(tmp_path / f"in/{name}.xlsx", workbook(A=rows))
    files = cli("import", "in", "--dry-run", "--format", "json").json["files"]
    assert [file["file"] for file in files] == ["in/a.csv", "in/b.xlsx"]


@pytest.mark.slow
def test_an_export_is_not_counted_twice(tmp_path, cli):
    header = "case_id,outcome,params.os,scores.q,violations,started_at,retry\n"
    write(tmp_path / "in/a.csv", f"{header}=a,pass,mac,0.1,x;y,2026-03-01,1\nb,fail,,,,,\n")
    cli("import", "in")
    cli("export", "--output", "in/export")
    again = cli("import", "in/export", "--format", "json")
    assert (again.json["appended"], again.json["duplicates"], again.err) == (0, 2, "")
    assert "found no result file" in cli("import", "in/export", "--run-id", "2", code=2).err
    cli("import", "in/export", "--store", "other")
    query = "SELECT * EXCLUDE (id, received_at) FROM trials ORDER BY case_id"
    rows = [cli("sql", query, "--format", "csv", *to).out for to in ([], ["--store", "other"])]
    assert rows[0] == rows[1]
