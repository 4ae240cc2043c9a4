from pathlib import Path

import pytest

from ledger.errors import InputError
from tests.stores import trial
from tests.support import shared


@pytest.mark.slow
def test_cases_weigh_the_same_and_differing_sets_are_named(book, cli):
    small, large = {"model": "<small>", "cost_usd": 1}, {"model": "large", "cost_usd": 3}
    book.extend(
        [
            *(trial("easy", **small) for _ in range(9)),
            trial("hard", "failed", **small),
            trial("hard", retry=1, **small),
            trial("hard", cached=True, **small),
            trial("easy", "failed", series_identity="old", started_at="2020-01-01", **large),
            trial("easy", **large),
            trial("hard", "ungradable", **large),
            trial("easy", "failed"),
        ]
    )
    ran = cli("rates", "--by", "model", "--format", "json")
    keys = ("model", "cases", "pass_rate", "missing", "shared_pass_rate", "cost_usd", "ungradable")
    assert [tuple(row[key] for key in keys) for row in ran.json] == [
        ("large", 1, 1, 1, 1, 3, 1),
        ("<small>", 2, 0.5, 0, 1, 1, 0),
    ]
    assert "case sets differ: of 2 cases, 1 " in ran.err
    assert "case sets differ" not in cli("rates", "--by", "model", "--ungradable", "fail").out
    book.report("page.html")
    page = Path("page.html").read_text()
    assert "<bdi>&lt;small&gt;</bdi>" in page
    assert "case sets differ" in page
    assert "Pass rate against dollars a trial" in page


def test_slices_of_a_suite_lack_no_cases(book, cli):
    book.extend(trial(repo, labels={"repo": repo}) for repo in "ab")
    assert cli("rates", "--by", "labels.repo").out.endswith("no case is in two rows.\n")


def test_a_cluster_must_be_one_for_each_case(book):
    book.extend(trial(model="m", labels={"repo": repo}) for repo in "ab")
    with pytest.raises(InputError, match="a case belongs to one cluster"):
        book.rates(by="model", cluster="labels.repo")
    with pytest.raises(InputError, match=r"no chosen trial has 'labels\.team'"):
        book.rates(by="model", cluster="labels.team")


@pytest.mark.slow
def test_swe_bench_pro_as_published(book, cli):
    published = {"sonnet-4.5": (319, 730), "sonnet-4": (240, 562), "gpt-5": (265, 729)}
    for model in published:
        cli("import", shared(f"corpus/more-files/swe-bench-pro-{model}.json"), "--model", model)
    plain, clustered = book.rates(by="model"), book.rates(by="model", cluster="labels.repo")
    assert [(row["model"], (row["passed"], row["cases"])) for row in plain] == [*published.items()]
    for alone, together in zip(plain, clustered, strict=True):
        assert together["low"] < alone["low"] < alone["high"] < together["high"]
    assert len(book.rates(by="labels.repo")) == 11
