import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import InputError
from ledger.experiments.splits.draw import draw
from ledger.experiments.splits.split import Case
from ledger.experiments.splits.traits import Trait, meeting
from tests.rules.certify.experiments import pool, result
from tests.support import ROOT

POOL = ROOT / "fixtures/certification/pool.csv"
CASES = [Case(f"c{n}", labels={"family": "abc"[n % 3], "gold": str(n % 7)}) for n in range(90)]
STRATA = [Trait.parse("family"), Trait.parse("labels.gold >= 2")]


def names(book, split):
    return [case["case_id"] for case in book.split_cases(split)]


@settings(max_examples=30)
@given(st.permutations(CASES), st.lists(st.integers(1, 30), min_size=1, max_size=3), st.text("ab"))
@pytest.mark.slow
def test_parts_are_disjoint_stratified_and_blind_to_order(shuffled, sizes, seed):
    sizes = dict(zip("xyz", sizes, strict=False))
    parts = draw(CASES, sizes, seed, STRATA)
    assert draw(shuffled, dict(reversed(sizes.items())), seed, STRATA) == parts
    assert {name: len(part) for name, part in parts.items()} == sizes
    assert len({case.case_id for part in parts.values() for case in part}) == sum(sizes.values())
    whole, *drawn = (
        Counter(tuple(trait.of(case) for trait in STRATA) for case in cases)
        for cases in (CASES, *parts.values())
    )
    for part in drawn:
        assert all(abs(part[key] - part.total() * n / 90) < 2 for key, n in whole.items())


def test_the_draw_and_its_ids_never_change(book):
    parts = {"train": 20, "selection": 12, "certification": 32}
    rows = book.split(POOL, parts, seed=7, stratify=["gold>0", "family"])
    assert [row["id"][:12] for row in rows] == ["7f9e5d8245ed", "f5f2cb66706c", "547f9597fc85"]
    assert book.split(POOL, {"other": 20}, seed=8)[0]["id"] != rows[0]["id"]
    assert names(book, "other") != names(book, "train")


def test_a_pool_reads_alike_however_it_is_saved(book, tmp_path):
    rows = pool()
    lines = ["Case ID;content;labels.family;gold", *(";".join(map(str, r.values())) for r in rows)]
    (tmp_path / "a.csv").write_bytes("\r\n".join(lines).encode("utf-16"))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, reversed(rows))))
    cuts = [book.split(each, {"train": 5}) for each in (rows, "a.csv", "b.jsonl")]
    assert cuts[0] == cuts[1] == cuts[2]
    assert len(book.log()) == 1


def test_balanced_and_filtered(book):
    (row,) = book.split(pool(40), {"x": 8}, stratify=["gold>0"], balanced=True, where=["family=a"])
    assert row["strata"] == {"gold > 0": 4, "not gold > 0": 4}
    assert {case["labels"]["family"] for case in book.split_cases("x")} == {"a"}


def test_equalities_on_one_label_are_alternatives():
    tests = [*map(Trait.parse, ["family = a", "family == b", "gold < 1", "family != b"])]
    assert [case.case_id for case in meeting(CASES[:30], tests)] == ["c0", "c21"]


def test_a_renamed_copy_is_drawn_once_and_is_not_fresh(book, caplog):
    book.split(pool(6) + pool(6, "copy"), {"first": 4})
    assert "left out 6 copies" in caplog.text
    (unused, tried) = sorted({f"c{n:02}" for n in range(6)} - {*names(book, "first")})
    book.append({"case_id": tried.replace("c", "copy"), **result(1)})
    assert book.splits()[0]["fresh_in_pool"] == 1
    book.split(pool(6, "again"), {"second": 1}, fresh=True)
    assert names(book, "second") == [unused.replace("c", "again")]
    book.split(pool(6, "more"), {"third": 6})
    assert "third shares 4 cases with first" in caplog.text


def test_a_fixture_is_known_by_its_bytes(book, tmp_path):
    for name in ("one.txt", "two.txt"):
        (tmp_path / name).write_text("the same")
    one, two = (book.add("fixture", name) for name in ("one.txt", "two.txt"))
    book.split([{"case_id": "a", "fixture": one[:10]}], {"holdout": 1}, seal=["holdout"])
    assert book.split_cases("holdout")[0]["fixture"] == one
    assert book.splits()[0]["state"] == "sealed"
    book.append({"case_id": "b", "fixture": two, **result(1)})
    assert book.splits()[0]["state"] == "spent"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pool(3), {}, "the parts need 4 cases, but there are 3"),
        (pool(), {"stratify": ["famly"]}, "did you mean 'family'"),
        (pool(), {"stratify": ["family>1"]}, "which is not a number"),
        (pool(), {"where": ["gold"]}, "expected a test"),
        (pool(), {"seal": ["y"]}, "not one of the parts"),
        (pool(), {"content": ["question"]}, "row 1: the case has no question"),
        (pool(5), {"stratify": ["gold>0"], "balanced": True}, "needs 2 cases of not gold > 0"),
        ([*pool(), {"case_id": "c01"}], {}, "row 21: the case 'c01' is here twice"),
        ([{"name": "a"}], {}, "--id-column"),
        ([{"case_id": "a", "fixture": "abcd"}], {}, "no fixture has the id"),
        ([], {}, "no case in it"),
        ("absent.csv", {}, "absent.csv: cannot be read"),
    ],
)
def test_bad_input_stores_nothing(book, rows, options, message):
    with pytest.raises(InputError, match=message):
        book.split(rows, {"x": 4}, **options)
    assert book.log() == []


def test_a_name_is_not_used_twice(lab):
    with pytest.raises(InputError, match="is called 'train'"):
        lab.book.split(pool(), {"train": 5})


def test_states_are_per_lineage(lab):
    assert (lab.state("train")["state"], lab.state()["state"]) == ("open", "sealed")
    registration = lab.register()
    assert (lab.state()["state"], lab.state()["fresh"]) == ("sealed", 10)
    lab.run(registration, lambda each: each.case_id == lab.sealed[0] and result(1))
    spent = lab.state()
    assert (spent["state"], spent["fresh"], spent["fresh_in_pool"]) == ("spent", 9, 6)
    assert lab.state(lineage="another")["state"] == "sealed"


@pytest.mark.slow
def test_a_calibration_comes_before_the_seal_and_is_shown(lab):
    book = lab.book
    book.split(pool(), {"second": 6}, fresh=True, stratify=["family"])
    first, *others = names(book, "second")
    book.extend({"case_id": each, "model": "guess", **result(4, 1)} for each in others)
    with pytest.raises(InputError, match="no trial on 1 case"):
        book.calibrate_split("second", "guess")
    book.append({"case_id": first, "model": "guess", **result(4, 1)})
    assert book.calibrate_split("second", "guess")["figures"]["micro_f1"] == pytest.approx(8 / 9)
    assert book.seal_split("second") == book.seal_split("second")
    with pytest.raises(InputError, match="comes before the seal"):
        book.calibrate_split("second", "guess")
    lab.run(registration := lab.register(splits=["second"]))
    decision = book.certify(registration)
    assert decision.figures["calibrations"][0]["value"] == pytest.approx(8 / 9)
    assert "calibration" in [each.subject for each in decision.findings]


def test_the_commands(cli, tmp_path):
    cli("split", POOL, "--part", "x=4", "--dry-run")
    assert not (tmp_path / "store").exists()
    assert (
        cli("split", "--seed", 3, POOL, "--part", "x=4", "--format", "json").json[0]["cases"] == 4
    )
    assert cli("split", "cases", "x", "--format", "csv").out.count("trace-") == 4
    cli("split", "seal", "x")
    assert "sealed" in cli("split", "list").out
    assert "100 fresh cases" in cli("split", "list").out
    assert "no split has the name" in cli("split", "seal", "y", code=2).err
