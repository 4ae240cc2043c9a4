from pathlib import Path

import pytest

from ledger.errors import InputError
from ledger.stats.rates import cohens_kappa
from tests.formats.eval_files import write_json
from tests.formats.test_inspect_ai import header, sample
from tests.stores import merge_in, trial


def outcomes(book, grader):
    return {row["case_id"]: row["recent"] for row in book.rates(grader=grader)}


def test_kappa():
    # Of 50, both pass 20 and both fail 15: 70% agreement, where chance gives 50%.
    assert cohens_kappa(50, 35, 25, 30) == pytest.approx(0.4)
    assert cohens_kappa(5, 5, 5, 5) is None
    assert cohens_kappa(0, 0, 0, 0) is None


def test_the_newest_unretracted_verdict_holds(book):
    graded, _ = book.extend([trial("a", scores={"q": 1}), trial("b")])
    first = book.grade(graded[:8], grader="human", outcome="failed", scores={"q": 0.25})
    assert book.grade(graded, grader="human", outcome="failed", scores={"q": 0.25}) == first
    second = book.grade(graded, grader="human", outcome="passed")
    assert outcomes(book, "human") == {"a": "P"}
    book.retract(second, reason="a slip")
    (row,) = book.rates(grader="human", metric="scores.q")
    assert (row["recent"], row["metric"]) == ("F", 0.25)
    assert outcomes(book, None) == {"a": "P", "b": "P"}


def test_a_bad_verdict_stores_none(book):
    good = {"trial": book.append(trial()), "outcome": "failed"}
    for bad, message in [
        ({"trial": "abcdef"}, "no record has the id"),
        ({"outcome": "fine"}, "outcome: expected passed"),
        ({"model": "m"}, "a verdict has .* no 'model'"),
    ]:
        with pytest.raises(InputError, match=f"verdict 2: {message}"):
            book.grade_many([good, good | bad], grader="human")
    with pytest.raises(InputError, match="no trial has a verdict from the grader 'human'"):
        book.rates(grader="human")


@pytest.mark.slow
def test_a_verdict_follows_a_twin_from_another_store(book, store):
    stored = [trial(f"case-{n}", run_id="1", part="p") for n in range(8)]
    ids = book.extend(stored)
    book.grade_many(({"trial": each, "outcome": "failed"} for each in ids), grader="human")
    merge_in(store, *(trial(f"case-{n}", run_id="1", part="p", duration_s=1) for n in range(8)))
    assert list(outcomes(book, "human").values()) == ["F"] * 8


@pytest.mark.slow
def test_a_rescored_log_is_a_second_grader(book, cli):
    def log(values):
        samples = [sample(n, value) for n, value in enumerate(values)]
        return write_json(Path(f"{values}.json"), header() | {"samples": samples})

    cli("import", log("CCII"))
    assert "Appended 4 verdicts" in cli("import", log("CIII"), "--grader", "strict").out
    assert "4 already stored" in cli("import", log("CIII"), "--grader", "strict").out
    assert (
        "no stored trial of 'sums::4'" in cli("import", log("CCCCC"), "--grader", "x", code=2).err
    )
    said = cli("rates", "--by", "model", "--grader", "strict").out
    assert "25.0%" in said
    assert "on 3 of 4 trials; Cohen's κ is 0.50. They differ on sums::1" in said
    found = cli("rates", "--grader", "strict", "--agreement", "--format", "json").json
    (differing,) = found["differing"]
    assert (differing["outcome"], differing["against"]) == ("failed", "passed")
    cli("append", "--trial", differing["trial"], "--grader", "human", "--outcome", "failed")
    said = cli("rates", "--grader", "human", "--agreement", "strict").out
    assert "human agrees with strict on 1 of 1 trial" in said
    assert "Left out: 3 trials" in said
    assert book.verify().ok


@pytest.mark.slow
def test_a_decision_chooses_its_grader_and_replays_after_later_verdicts(book, cli):
    old, new = (book.extend(trial(f"case-{n}", model=arm) for n in range(12)) for arm in "ab")
    book.grade_many(({"trial": each, "outcome": "passed"} for each in old), grader="human")
    ids = book.grade_many(({"trial": each, "outcome": "failed"} for each in new), grader="human")
    assert "on 12 of 24 trials" in cli("compare", "a", "b", "--grader", "human", code=1).out
    ran = cli("select", "--by", "model", "--grader", "human", "--format", "json")
    assert "on 12 of 24 trials" in ran.err
    assert ran.json["evidence"]["trials"][0]["grader"] == "human"
    assert "humane" in cli("compare", "a", "b", "--grader", "humane", code=2).err
    assert book.compare("a", "b", dry_run=True).verdict != "worse"

    book.grade(old[0], grader="human", outcome="failed")
    book.retract(ids[0], reason="misread")
    assert all("misread" in row["stale"][0] for row in book.decisions())
    assert book.verify().ok
    book.export_decision(ran.json["id"], "bundle.jsonl")
    assert book.verify_bundle("bundle.jsonl").ok
