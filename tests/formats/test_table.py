import json

import pytest

from ledger.errors import InputError
from ledger.formats.base import ReadOptions
from ledger.formats.table import FORMAT
from tests.formats.opening import sources, trials_at, trials_in, values, write
from tests.support import shared

CLEAN = "case_id,outcome,params.arm,duration_s\na,passed,x,1234.5\nb,failed,y,2\n"


def column(tmp_path, name, *cells, delimiter="\t", **options):
    lines = [("case_id", "outcome", name), *(("a", "ok", cell) for cell in cells)]
    return trials_in(tmp_path, "\n".join(map(delimiter.join, lines)), **options)


def test_the_reference_table_reads(tmp_path):
    path = shared("cert/trials.csv")
    assert len(trials_at(tmp_path, path)) == len(path.read_text("utf-8").splitlines()) - 1


@pytest.mark.parametrize(
    "text",
    [
        "case_id;outcome;params.arm;duration_s\na;PASS;x;1.234,5\nb;Fail;y;2\n",
        "sep=|\ncase_id|outcome|params.arm|duration_s\na|1|x|1 234.5\nb|0|y|2\n",
        'Results, March\n\n Case ID , OUTCOME,Params.Arm,Duration (s),,\na ,✓, x,"1,234.5",,\n'
        ",,,\n\nb,false,y,2000 ms,,",
        ",case_id,outcome,params.arm,duration_s\n0,a,ok,x,00:20:34.5\n"
        ",case_id,outcome,params.arm,duration_s\n1,b,not ok,y,2\n",
        'case_id,outcome,params,duration_s\n"=""a""",ok,"{""arm"":""x""}",1234.5\n'
        'b,no,"{""arm"":""y""}",2\n',
        '{"page": 1, "data": {"rows": [{"case_id": "a", "outcome": true, "params.arm": "x",'
        '"duration_s": 1234.5}, {"case_id": "b", "outcome": "FAILED", "params": {"arm": "y"},'
        '"duration_s": "2", "model": null}]}}',
    ],
    ids=["semicolons", "sep", "untidy", "joined", "json-cells", "wrapper"],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    names = "case_id", "outcome", "params", "duration_s"
    expected = [("a", "passed", {"arm": "x"}, 1234.5), ("b", "failed", {"arm": "y"}, 2)]
    assert values(trials_in(tmp_path, text), *names) == expected
    assert values(trials_in(tmp_path, CLEAN), *names) == expected


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        ("\t", ["1,234", "0,5"], [1.234, 0.5]),
        ("\t", ["1,234", "0.5"], [1234, 0.5]),
        (";", ["1.234", "0,5"], [1234, 0.5]),
        (",", ["1.234", "n/a"], [1.234, None]),
    ],
)
def test_the_column_settles_a_number_with_two_readings(tmp_path, delimiter, cells, expected):
    trials = column(tmp_path, "duration_s", *cells, delimiter=delimiter)
    assert values(trials, "duration_s") == expected


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14 13:05:00",
        "2026/3/14 13:05 UTC",
        "14.03.2026 13:05",
        "3/14/26 1:05 PM",
        "Sat, 14 Mar 2026 14:05:00 +0100",
        "Sat Mar 14 13:05:00 UTC 2026",
        "March 14th, 2026 at 8:05 am -05:00",
        "Sat Mar 14 2026 14:05:00 GMT+0100",
        "2026年3月14日 13:05",
        "1773493500",
        "1773493500000",
        "46095.5451388889",
    ],
)
def test_spellings_of_a_time(tmp_path, cell):
    assert values(column(tmp_path, "started_at", cell), "started_at") == ["2026-03-14T13:05:00Z"]


@pytest.mark.parametrize(
    "cell", ["Sun 01/02/2026", "14 Mar 2026 13:05 EST", "14 March", "1 2 2026"]
)
def test_a_time_with_several_readings_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match=f"line 2: started_at: .*{cell}"):
        column(tmp_path, "started_at", cell)


@pytest.mark.parametrize(("later", "first"), [("13/02/2026", "02-01"), ("02/13/2026", "01-02")])
def test_the_column_settles_day_and_month(tmp_path, later, first):
    trials = column(tmp_path, "started_at", "01/02/2026", later)
    assert trials[0]["started_at"] == f"2026-{first}T00:00:00Z"


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("started_at", ["01/02/2026"], "line 2: started_at: .*day or month first"),
        ("started_at", ["13/01/2026", "01/14/2026"], "line 3: .*other dates here have the day"),
        ("duration_s", ["1,234"], "line 2: duration_s: '1,234' is ambiguous"),
        ("run_id", ["1.23E+10"], "line 2: run_id: .*spreadsheet has rounded"),
        ("message", ["x", '"cut\nshort'], "line 3: a quote is never closed"),
        ("message", ["x\ty"], "line 2: there are more cells than named columns"),
        ("Case ID", ["x"], "both hold case_id"),
        ("outcome", ["x"], "the column 'outcome' twice"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, name, cells, cause):
    with pytest.raises(InputError, match=cause):
        column(tmp_path, name, *cells)


def test_the_guard_against_formulas_is_removed(tmp_path):
    trials = column(tmp_path, "model", "'=1+1", "''-x", "'tis", "'@")
    assert values(trials, "model") == ["=1+1", "'-x", "'tis", "@"]


def test_our_own_export_is_taken_exactly(tmp_path):
    text = 'id,received_at,case_id,outcome,run_id,violations\nab,now, a ,passed,1E+10,"[""v""]"\n'
    (source,) = sources(tmp_path, write(tmp_path / "a.csv", text))
    ((_, fields),) = FORMAT.read(source, ReadOptions())
    assert list(fields.values()) == ["ab", "now", " a ", "passed", "1E+10", ["v"]]


def test_unknown_columns_are_named_once(tmp_path, caplog):
    assert len(column(tmp_path, "owner", "x", "y")) == 2
    assert caplog.text.count("columns passed over: 'owner'") == 1


def mapped_rows(*scores):
    rows = ({"id": 7, "r": {"score": it, "latencyMs": 1500}, "model": "m"} for it in scores)
    return "\n".join(map(json.dumps, rows))


MAPPING = {"case_id": "ID", "outcome": "r.score", "duration_s": "r.latencyMs"}


def test_a_mapping_reaches_into_json(tmp_path):
    trials = trials_in(tmp_path, mapped_rows(1, 0.5, None), mapping=MAPPING)
    assert values(trials, "outcome") == ["passed", "failed", "ungradable"]
    assert values(trials, "case_id", "model", "duration_s")[0] == ("7", "m", 1.5)


def test_scores_over_one_need_a_pass_mark(tmp_path):
    with pytest.raises(InputError, match=r"line 1: r\.score: .*--pass-mark"):
        trials_in(tmp_path, mapped_rows(80, 20), mapping=MAPPING)
    trials = trials_in(tmp_path, mapped_rows(80, 20), mapping=MAPPING, pass_mark=80)
    assert values(trials, "outcome") == ["passed", "failed"]


def test_an_exit_code_of_zero_passes(tmp_path):
    trials = column(tmp_path, "exit_code", "0", "2", mapping={"outcome": "exit_code"})
    assert values(trials, "outcome") == ["passed", "failed"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"outcome": "r.scor"}, "no column 'r.scor' .did you mean 'r.score'"),
        ({"branch": "ref"}, "--map branch: there is no column 'ref'"),
        ({"modle": "model"}, "'modle' is not a trial field"),
    ],
)
def test_a_wrong_mapping_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        trials_in(tmp_path, mapped_rows(1, 0), mapping=MAPPING | change)


def test_a_mapping_leaves_other_files_in_a_folder_alone(tmp_path):
    write(tmp_path / "in/a.jsonl", mapped_rows(1))
    write(tmp_path / "in/b.xml", '<testsuite><testcase name="n"/></testsuite>')
    write(tmp_path / "in/package.json", '{"name": "x"}')
    assert values(trials_at(tmp_path, tmp_path / "in", mapping=MAPPING), "case_id") == ["7", "n"]


def test_a_flag_can_stand_in_for_a_column(tmp_path):
    trials = trials_in(tmp_path, "outcome,model\nok,m\n", given=frozenset({"case_id"}))
    assert trials == [{"outcome": "passed", "model": "m"}]
