"""`rename` for a moved folder."""

import pytest

from ledger import InputError, NotFoundError


def fill(book, *names):
    book.extend({"case_id": name, "outcome": "passed"} for name in names)


def graded(book):
    return {row["case_id"]: row["graded"] for row in book.rates()}


def test_a_move_into_a_subfolder_is_one_append(book, cli):
    fill(book, "t/a[1]", "t/b{}", "t/unit/a[1]", "t/unit/new", "other/a")
    before = len(book.log())
    assert "Would carry 2 trials of 2 cases" in cli("rename", "t/*", "t/unit/*", "--dry-run").out
    assert len(book.log()) == before
    done = book.rename("t/*", "t/unit/*")
    assert len(book.log()) == before + 1
    assert graded(book) == {"t/unit/a[1]": 2, "t/unit/b{}": 1, "t/unit/new": 1, "other/a": 1}
    book.retract(*(each["id"] for each in done["cases"]), reason="moved back")
    assert len(graded(book)) == 5


def test_a_name_with_a_star_is_no_pattern(book):
    fill(book, "a*b", "axb")
    book.rename("a*b", "product")
    assert graded(book).keys() == {"product", "axb"}


def test_a_pattern_must_fit_and_keep_cases_apart(book):
    fill(book, "t/a", "t/b")
    with pytest.raises(InputError, match="as many"):
        book.rename("t/*", "one")
    with pytest.raises(NotFoundError, match="fits"):
        book.rename("u/*", "v/*")


@pytest.mark.slow
def test_thousands_of_renames_are_followed_through_two_moves(book):
    fill(book, *(f"a/{number}" for number in range(3000)))
    book.rename("a/*", "b/*")
    book.rename("b/*", "c/*")
    assert graded(book) == {f"c/{number}": 1 for number in range(3000)}
