from datetime import UTC, datetime, timedelta

import pytest

from ledger import InputError, Ledger
from tests.stores import trial

OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}


def series(case, letters, *, per_commit=1, day=1, **fields):
    """Handed over newest first, so that only `started_at` can give the order."""
    return [
        trial(
            case,
            OUTCOMES[letter],
            started_at=datetime(2026, 1, day, tzinfo=UTC) + timedelta(minutes=index),
            commit_sha=f"c{index // per_commit}" if per_commit else None,
            **fields,
        )
        for index, letter in enumerate(letters)
    ][::-1]


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    with Ledger.open(tmp_path_factory.mktemp("rates"), create=True) as opened:
        opened.extend(
            [
                *series("steady[a_b]", "P" * 10, branch="main"),
                *series("retried", "FPFFPP", per_commit=2, labels={"os": "linux"}),
                *series("sporadic", "PPFPPPPFPPPP"),
                *series("regressed", "PPPPPPFFFF"),
                *series("no commits", "PFUSP", per_commit=0),
                *series("fingerprinted", "PF", series_fingerprint="same"),
                *series("outage", "UU"),
                *series("replayed", "PP", cached=True),
                *series("reset", "FFFF", series_identity="z-old", model="small"),
                *series("reset", "PP", series_identity="a-new", model="small", day=2),
                *series("reset", "P", series_identity="z-old", model="large", params={"t": "0"}),
            ]
        )
        yield opened


def row(book, case, **options):
    (found,) = book.rates(case=case, **options)
    return found


@pytest.mark.parametrize(
    ("case", "flake_rate", "flip_rate", "status", "recent"),
    [
        ("steady*", 0, 0, "passing", "P" * 10),
        ("retried", 1 / 6, 3 / 5, "flaky", "FPFFPP"),
        ("sporadic", 0, 4 / 11, "flaky", "PPFPPPPFPPPP"),
        ("regressed", 0, 1 / 9, "broken", "PPPPPPFFFF"),
        ("no commits", 1 / 3, 1, "flaky", "PFUSP"),
        ("fingerprinted", 1 / 2, 1, "flaky", "PF"),
        ("outage", None, None, "insufficient", "UU"),
        ("replayed", None, None, "insufficient", "CC"),
    ],
)
def test_figures(book, case, flake_rate, flip_rate, status, recent):
    found = row(book, case)
    keys = ("flake_rate", "flip_rate", "status", "recent")
    assert [found[key] for key in keys] == [flake_rate, flip_rate, status, recent]


def test_only_passes_and_failures_are_graded_unless_asked(book):
    keys = ("passed", "failed", "ungradable", "skipped", "graded", "pass_rate")
    assert [row(book, "no commits")[key] for key in keys] == [2, 1, 1, 1, 3, 2 / 3]
    strict = row(book, "no commits", ungradable="fail")
    assert [strict[key] for key in (*keys, "flake_rate")] == [2, 2, 1, 1, 4, 0.5, 0.5]


def test_worst_first(book):
    cases = [each["case_id"] for each in book.rates()]
    assert cases[:5] == ["regressed", "fingerprinted", "retried", "no commits", "sporadic"]
    assert cases[-1] == "steady[a_b]"


def test_the_newest_series_for_each_subject(book):
    newest = {(each["model"], each["series_identity"]) for each in book.rates(case="reset")}
    assert newest == {("small", "a-new"), ("large", "z-old")}
    assert len(book.rates(case="reset", all_series=True)) == 3


def test_qualifying(book):
    assert [row(book, "steady*", min_trials=n)["qualifies"] for n in (10, 11)] == [True, False]


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        ({"case": "steady[a_b]"}, {"steady[a_b]"}),
        ({"case": "re_et"}, set()),
        ({"case": "re?et"}, {"reset"}),
        ({"case": "' OR true --\0"}, set()),
        ({"where": {"branch": "main"}}, {"steady[a_b]"}),
        ({"where": {"labels.os": ["mac", "linux"]}}, {"retried"}),
        ({"where": {"model": "small", "params.t": "0"}}, set()),
        ({"where": {"commit_sha": ""}}, {"no commits"}),
        ({"where": {"cached": "true"}}, {"replayed"}),
        ({"since": "2026-01-02"}, {"reset"}),
        ({"since": "1h"}, set()),
    ],
)
def test_filters(book, options, cases):
    assert {each["case_id"] for each in book.rates(**options)} == cases


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"where": {"modle": "x"}}, "did you mean 'model'"),
        ({"where": {"params": "x"}}, "params.NAME"),
        ({"where": {"retry": "x"}}, "retry cannot be 'x'"),
        ({"since": "lately"}, "30d"),
        ({"ungradable": "pass"}, "exclude"),
    ],
)
def test_bad_options(book, options, said):
    with pytest.raises(InputError, match=said):
        book.rates(**options)


def test_history_says_where_the_series_changed(book):
    found = book.history("reset", where={"model": "small"})
    assert [(each["series_identity"], each["changed"]) for each in found["series"]] == [
        ("z-old", []),
        ("a-new", ["series_identity"]),
    ]
    assert [each["outcome"][0] for each in found["trials"]] == list("ffffpp")


def test_history_finds_a_case_by_a_part_of_its_name(book):
    assert book.history("spor", limit=2)["case_id"] == "sporadic"
    with pytest.raises(InputError, match="several cases: regressed, replayed"):
        book.history("re*ed")
    with pytest.raises(InputError, match="did you mean 'sporadic'"):
        book.history("sporadik")


def test_history_groups_failures_that_differ_only_in_numbers(tmp_path):
    messages = ["timed out after 31 s", "no route", "timed out after 208 s\nat 0x7f3a"]
    with Ledger.open(tmp_path, create=True) as own:
        own.extend(trial("a", "failed", message=message) for message in messages)
        failures = own.history("a")["failures"]
    assert [(each["count"], each["message"]) for each in failures] == [
        (2, messages[2]),
        (1, "no route"),
    ]
