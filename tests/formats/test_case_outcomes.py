import pytest

from ledger.errors import InputError
from tests.formats.eval_files import assert_cut_file_is_located, column, format_of, write_json
from tests.formats.reading import read

RESULTS = {f"instance_acme__web-ui-{n:040x}-v1": n % 3 == 0 for n in range(20)}


def test_instances_are_labelled_with_their_repository(tmp_path):
    trials = read(write_json(tmp_path / "eval.json", RESULTS), "case-outcomes")
    assert column(trials, "case_id") == list(RESULTS)
    assert column(trials, "outcome").count("passed") == 7
    assert trials[0]["labels"] == {"repo": "acme/web-ui"}


@pytest.mark.parametrize(
    "other",
    [
        {"es6": True, "es2020": False},
        {f"allow_{letter}": letter < "f" for letter in "abcdefghijkl"},
        {f"tests/test_{n}.py::test_it": True for n in range(20)},  # pytest's `lastfailed`
        RESULTS | {"version": "1.2"},
        RESULTS | {"nested": {"a": True}},
    ],
)
def test_other_objects_are_not_claimed(tmp_path, other):
    assert format_of(write_json(tmp_path / "other.json", other)) is None


def test_with_a_model_a_named_file_of_any_size_is_read(book, tmp_path):
    path = write_json(tmp_path / "few.json", {"a": True, "b": "FAIL", "c": None, "d": 0})
    (file,) = book.import_files(path, fields={"model": "m"}).files
    assert (file["passed"], file["failed"], file["ungradable"]) == (1, 2, 1)
    with pytest.raises(InputError, match="not a result file"):
        book.import_files(write_json(path, {"a": True, "b": 17}), fields={"model": "m"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": true, "a": false}', "case 'a': it is listed twice"),
        ('{"a": "maybe"}', "case 'a': expected true, false"),
        ("[true]", "expected one JSON object"),
    ],
)
def test_a_senseless_file_is_refused(book, tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=message):
        book.import_files("bad.json", format="case-outcomes")


def test_cut(tmp_path):
    assert_cut_file_is_located(write_json(tmp_path / "eval.json", RESULTS), "case-outcomes")
