"""What a notebook's user gets: parameters in SQL, tables, and `ok`."""

import json
import pickle
from xml.etree import ElementTree

import attrs
import pandas as pd
import pytest
import yaml

from ledger import InputError

HOSTILE = "<img src=x onerror=alert(1)> $x$ ' OR true"


@pytest.fixture
def book(book):
    book.extend(
        {"case_id": f"case {n}", "model": model, "outcome": outcome}
        for n in range(30)
        for model, outcome in ((HOSTILE, "failed"), ("good", "passed"))
    )
    return book


def shown_text(thing):
    page = ElementTree.fromstring(thing._repr_html_())
    assert "mathjax_ignore" in page.get("class")
    assert {each.tag for each in page.iter()} <= {
        "div",
        "b",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    return " ".join(page.itertext())


def test_rows_show_as_a_table_and_are_a_plain_list_otherwise(book):
    rows = book.rates()
    assert HOSTILE in shown_text(rows)
    assert "The first 50 of 60 rows" in shown_text(rows)
    assert shown_text(book.quarantined()) == "0 rows"
    assert json.loads(json.dumps(rows)) == yaml.safe_load(yaml.safe_dump(rows)) == rows
    assert type(pickle.loads(pickle.dumps(rows))) is list
    assert list(pd.DataFrame(rows)["model"]) == [row["model"] for row in rows]


def test_a_decision_shows_its_verdict_and_says_whether_it_is_a_yes(book):
    decision = book.compare("good", HOSTILE)
    assert shown_text(decision).startswith("WORSE")
    assert HOSTILE in shown_text(decision)
    verdicts = ("better", "worse", "of a later release")
    assert [attrs.evolve(decision, verdict=each).ok for each in verdicts] == [True, False, False]


def test_sql_takes_parameters(book):
    count = "SELECT count(*) FROM trials WHERE model = "
    assert book.sql(f"{count} ?", (HOSTILE,)).fetchall() == [(30,)]
    assert book.sql(f"{count} $model", {"model": "good"}).df().iloc[0, 0] == 30
    for wrong in ("good", [], [1, 2], [object()], {"other": 1}):
        with pytest.raises(InputError):
            book.sql(f"{count} ?", wrong)
