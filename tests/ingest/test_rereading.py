"""A file that an earlier release imported, and that reads differently now."""

import shutil
from pathlib import Path

import pytest

from ledger import ConflictError, Ledger
from ledger.formats import registry
from ledger.ingest import rows
from tests.stores import column, count, problem_kinds

RELEASED = Path(__file__).parents[2] / "fixtures" / "first-release"
CORRECTED = {
    "mill::turns passed",
    "mill::grinds failed",
    "mill::(suite) failed",
    "well::draws passed",
    "oven warms in 50ms passed",
    "oven cools in 23ms failed",
    "проверка входа в систему passed",
    "оплата заказа картой не проходит failed",
}


def held(book):
    return sorted(column(book, "SELECT case_id || ' ' || outcome FROM trials"))


def totals(done):
    return done.appended, done.duplicates, done.retracted


@pytest.fixture
def released(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    with Ledger.open(tmp_path / "store") as book:
        yield book


def test_its_files_stay_duplicates_until_they_are_replaced(released, cli):
    before = held(released)
    ran = cli("import", "inputs", "--format", "json")
    assert (ran.json["appended"], ran.json["duplicates"], held(released)) == (0, 8, before)
    assert "warning: inputs/statuses.xml: imported before, and now reads differently" in ran.err
    assert totals(released.import_files("inputs", replace=True)) == (2, 6, 1)
    assert held(released) == sorted(CORRECTED)
    assert "differently" not in cli("import", "inputs").err
    assert not problem_kinds(released)


def test_another_code_page_is_another_reading_of_the_same_file(released, caplog):
    assert totals(released.import_files("inputs/cp1251.csv", encoding="cp1250")) == (0, 2, 0)
    assert "reads differently" in caplog.text
    shutil.move("inputs/cp1251.csv", "moved.csv")
    assert totals(released.import_files("moved.csv", encoding="cp1250", replace=True)) == (2, 0, 2)


@pytest.mark.parametrize("strip", [[], ["duration"]])
def test_stores_that_read_a_file_in_two_ways_merge_into_the_newer(released, tmp_path, strip):
    with Ledger.open(tmp_path / "new", create=True) as new:
        new.import_files("inputs/cp1251.csv", encoding="cp1251")
        new.import_files(["inputs/statuses.xml", "inputs/sound.xml"])
        new.import_files("inputs/timed.tap", strip=strip)
        expected = held(new)
        assert new.pull(tmp_path / "store").conflicts == 0
        assert (held(new), len(expected)) == (expected, len(CORRECTED))
        assert not problem_kinds(new)


@pytest.mark.parametrize(
    ("own", "flags"),
    [({}, {}), ({}, {"run_id": "7", "part": "shard"}), ({"part": "uuid", "run_id": "task"}, {})],
)
def test_a_reader_may_change_its_ids(book, tmp_path, monkeypatch, caplog, own, flags):
    def import_as(prefix, **options):
        def read_rows(*arguments):
            for place, row in registry.read_rows(*arguments):
                yield place, row | own | {"case_id": prefix + row["case_id"]}

        monkeypatch.setattr(rows, "read_rows", read_rows)
        return totals(book.import_files(RELEASED / "inputs" / "sound.xml", fields=flags, **options))

    import_as("old ")
    assert import_as("new ") == (0, 1, 0)
    assert "reads differently" in caplog.text
    assert import_as("new ", replace=True) == (1, 0, 1)
    assert import_as("newer ", replace=True) == (1, 0, 1)
    assert held(book) == ["newer well::draws passed"]


def test_another_pass_mark_is_still_a_conflict(book, tmp_path):
    (tmp_path / "a.csv").write_text("case_id,score\na,0.6\n")
    book.import_files("a.csv", mapping={"outcome": "score"}, pass_mark=0.5)
    with pytest.raises(ConflictError):
        book.import_files("a.csv", mapping={"outcome": "score"}, pass_mark=0.7)


@pytest.mark.parametrize("report", ["sound.xml", "timed.tap"])
def test_legs_with_identical_reports_stay_apart(book, tmp_path, report):
    def import_leg(into, leg, **options):
        fields = {"run_id": "7", "labels": {"leg": leg}}
        return into.import_files(RELEASED / "inputs" / report, fields=fields, **options).appended

    trials = import_leg(book, "linux")
    assert (import_leg(book, "mac", replace=True), import_leg(book, "linux")) == (trials, 0)
    with Ledger.open(tmp_path / "other", create=True) as other:
        import_leg(other, "windows")
        import_leg(other, "mac")
    book.pull(tmp_path / "other")
    assert count(book) == 3 * trials
