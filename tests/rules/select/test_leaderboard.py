"""Many candidates, cases that some lack, and what `run` excluded."""

import pytest

from ledger.decisions.decide import decide
from ledger.errors import InputError
from ledger.records.canonical import new_record
from ledger.rules.select.v1.rule import RULE as V1
from tests.rules.compare.test_repeats import OFTEN
from tests.rules.compare.test_rule import arm
from tests.rules.select.test_rule import finding, standings


def by_version_1(book, **policy):
    return decide(book._reader, V1, V1.policy(**policy), dry_run=True)


def scores(decision):
    return {each.subject: each.figures["score"] for each in decision.findings}


def test_a_gap_among_ten_must_be_wider_than_among_two(book):
    book.extend(each for n in range(8) for each in arm(f"m{n}", "P " * 20))
    book.extend(arm("unlucky", "F " * 7 + "P " * 13) + arm("bad", "F " * 16 + "P " * 4))
    assert "beyond noise" in finding(by_version_1(book), "unlucky").reason
    decision = book.select()
    assert "within noise for the best of 10" in finding(decision, "unlucky").reason
    assert "beyond noise for the best of 10" in finding(decision, "bad").reason
    assert not book.select(where={"model": ["m0", "unlucky"]}).figures["within_noise"]


@pytest.mark.slow
def test_a_case_that_one_lacks_fails_or_is_left_out(book, cli):
    book.extend(arm("a", "P P F P", labels={"team": "x"}) + arm("b", "P P", labels={"team": "y"}))
    assert "--missing fail" in " ".join(cli("select", "--by", "model", code=3).out.split())
    failed = cli("select", "--by", "labels.team", "--missing", "fail", "--format", "json").json
    assert (failed["figures"]["selected"], failed["figures"]["missing"]) == ("x", 2)
    assert [each["figures"]["score"] for each in failed["findings"]] == [0.75, 0.5]
    shared = book.select(missing="exclude")
    assert (scores(shared), shared.figures["cases"]) == ({"a": 1, "b": 1}, 2)
    assert finding(shared, "a").figures["graded"] == 2
    assert scores(book.select(missing="fail", case="case-02")) == {"a": 0}
    assert book.verify().ok


@pytest.mark.slow
def test_a_missing_case_misses_its_gold_and_earns_the_worst_score(book):
    book.extend(arm("a", "PP PP", counts={"tp": 3}, scores={"loss": 2}))
    book.extend(arm("b", "PP", counts={"tp": 3}, scores={"loss": 1}))
    assert scores(book.select(missing="fail", metric="recall")) == {"a": 1, "b": 0.5}
    assert scores(book.select(missing="fail", metric="pass^2")) == {"a": 1, "b": 0.5}
    loss = book.select(missing="fail", metric="scores.loss", direction="lower")
    assert scores(loss) == {"a": 2, "b": 1.5}
    with pytest.raises(InputError, match="use exclude"):
        book.select(missing="fail", metric="cost_usd")


def test_one_lucky_repeat_leads_within_noise(book):
    book.extend(arm("often", OFTEN) + arm("once", ("P" + "U" * 24 + " ") * 30))
    assert not by_version_1(book).figures["within_noise"]
    assert book.select().figures["within_noise"]


@pytest.mark.slow
def test_what_run_excluded_stays_out_until_it_is_run(book):
    def exclude(model, run_id):
        record = new_record("exclusion", model=model, reason="it is too large", run_id=run_id)
        return book._store.append([record])[0]

    book.extend(arm("small", "P F", run_id="r") + arm("big", "P", run_id="r"))
    cited = exclude("big", "r")
    exclude("huge", "r")
    exclude("small", "another run")
    assert by_version_1(book).verdict == "insufficient"
    decision = book.select()
    assert standings(decision) == {"small": "selected", "big": "excluded", "huge": "excluded"}
    assert finding(decision, "big").cites == [cited]
    assert finding(decision, "huge").reason.startswith("The run r excluded it: it is too large.")
    book.extend(arm("big", "P P", run_id="r", part="resumed")[1:])
    assert book.select().figures["selected"] == "big"
    assert book.verify().ok
