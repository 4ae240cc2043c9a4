import pytest

from ledger import Ledger
from ledger.errors import InputError
from tests.commands import run_installed
from tests.stores import column, trial


def arm(model, outcomes, **fields):
    """One case for each word, and one trial for each letter."""
    names = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}
    return [
        trial(f"case-{case:02}", names[letter], model=model, **fields)
        for case, word in enumerate(outcomes.split())
        for letter in word
    ]


def subjects(decision, verdict):
    return [each.subject for each in decision.findings if each.verdict == verdict]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    with Ledger.open(tmp_path_factory.mktemp("compare") / "store", create=True) as book:
        book.extend(
            arm("old", "FF " * 8 + "PP " * 4, duration_s=1)
            + arm("twin", "FF " * 8 + "PP " * 4)
            + arm("new", "PP " * 7 + "PF " + "PP " * 3 + "PF", duration_s=2)
            + arm("noisy", "PP " * 4 + "FF " * 8)
            + arm("few", "PP " * 5)
            + arm("few-twin", "FF " * 8)
            + arm("shaky", "UU " * 12)
            + arm("replayed", "PP " * 12, cached=True)
            + arm("retried", "F " * 8 + "P " * 4)
            + arm("retried", "P " * 8, retry=1)
        )
        yield book


@pytest.mark.parametrize(
    ("baseline", "challenger", "verdict", "code"),
    [
        ("old", "new", "better", 0),
        ("new", "old", "worse", 1),
        ("old", "twin", "no_difference", 0),
        ("old", "noisy", "insufficient", 3),
        ("old", "few", "insufficient", 3),
        ("old", "few-twin", "insufficient", 3),
        ("old", "shaky", "insufficient", 3),
        ("old", "replayed", "insufficient", 3),
        ("old", "retried", "no_difference", 0),
    ],
)
def test_verdicts_and_exit_codes(models, cli, baseline, challenger, verdict, code):
    ran = cli("compare", baseline, challenger, "--store", models.path, code=code)
    assert ran.out.startswith(verdict.replace("_", " ").upper())


@pytest.mark.slow
def test_the_installed_command_says_it_once_and_verify_replays_it(models):
    words = ("compare", "old", "new", "--by", "model", "--store", models.path, "--format", "json")
    decision = run_installed(*words).json
    figures = decision["figures"]
    assert (figures["baseline"], figures["challenger"]) == pytest.approx((4 / 12, 11 / 12))
    assert figures["low"] < figures["delta"] == pytest.approx(7 / 12)
    assert figures["high"] > figures["delta"]
    assert models.compare("old", "new").id == decision["id"]
    assert models.verify().ok


def test_moved_cases_come_largest_first_and_cite_their_trials(models):
    decision = models.compare("old", "new", dry_run=True)
    assert subjects(decision, "regressed") == ["case-11"]
    assert subjects(decision, "improved") == [f"case-{case:02}" for case in range(8)]
    behind = column(
        models, "SELECT id FROM trials WHERE case_id = 'case-11' AND model IN ('old', 'new')"
    )
    assert sorted(decision.findings[0].cites) == sorted(behind)


def test_less_time_is_better_unless_told_otherwise(models):
    assert models.compare("old", "new", metric="duration_s").verdict == "worse"
    assert models.compare("old", "new", metric="duration_s", direction="higher").verdict == "better"


def test_other_metrics_stand_beside_the_one_that_decides(models):
    figures = models.compare("old", "new", metric="pass^2", also=["duration_s"]).figures
    beside = {row["metric"]: row["challenger"] for row in figures["beside"]}
    assert figures["challenger"] == pytest.approx(10 / 12)
    assert beside == pytest.approx({"pass_rate": 11 / 12, "pass@2": 1, "duration_s": 2})
    assert "3 graded trials" in models.compare("old", "new", metric="pass@3").summary


def test_it_says_what_it_left_out_and_what_it_would_take(models):
    few = models.compare("old", "few")
    assert (few.figures["left_out"]["unpaired"], len(subjects(few, "unpaired"))) == (7, 7)
    # The figure is for a change of the margin, whatever change was measured.
    assert few.figures["more_cases"] == 23
    assert "23 more cases to show a true change of 0.250" in few.summary
    assert models.compare("old", "retried").figures["left_out"]["retries"] == 8
    assert models.compare("old", "twin", margin=0.1).figures["more_cases"] == 56


def test_it_says_when_ungradable_trials_would_flip_the_verdict(models):
    decision = models.compare("new", "shaky")
    assert decision.figures["left_out"]["ungradable"] == 24
    assert decision.caveats == [
        "the verdict would be worse if ungradable trials counted as failures"
    ]


@pytest.mark.parametrize(
    ("challenger", "options", "message"),
    [
        ("nwe", {}, "did you mean 'new'"),
        ("old", {}, "the same model"),
        ("new", {"by": "labels.x"}, "or any labels.x at all"),
        ("new", {"by": "duration_s"}, "cannot group"),
        ("new", {"metric": "scores.q"}, "no chosen trial has 'scores.q'"),
        ("new", {"metric": "f1"}, "not a metric"),
        ("new", {"cluster": "labels.x"}, "no chosen trial has 'labels.x'"),
        ("new", {"cluster": "outcome"}, "belongs to one cluster"),
        ("new", {"where": {"model": "old"}}, "cannot also filter"),
        ("new", {"alpha": 5}, "alpha"),
        ("new", {"margin": 5}, "between 0 and 1"),
    ],
)
def test_bad_questions_are_refused(models, challenger, options, message):
    with pytest.raises(InputError, match=message):
        models.compare("old", challenger, **options)


def test_a_cluster_counts_once(book):
    book.extend(
        trial(f"c{case}", outcome, model=model, labels={"task": f"t{case % 3}"} if case else {})
        for case in range(12)
        for model, outcome in (("a", "failed"), ("b", "passed"))
    )
    assert book.compare("a", "b").verdict == "better"
    clustered = book.compare("a", "b", cluster="labels.task")
    assert (clustered.verdict, clustered.figures["units"]) == ("insufficient", 4)
    assert clustered.figures["more_cases"] == 90


def test_commits_are_named_by_any_prefix_of_one(book):
    full = {"a": "abc1" * 10, "b": "abd2" * 10}
    book.extend(
        arm(None, "F " * 6, commit_sha=full["a"])
        + arm(None, "F", commit_sha=full["a"][:7])
        + arm(None, "P " * 6, commit_sha=full["b"])
    )
    assert book.compare("abc", "abd2", by="commit_sha").verdict == "better"
    with pytest.raises(InputError, match="could be"):
        book.compare("ab", "abd", by="commit_sha")
    with pytest.raises(InputError, match="the same commit_sha"):
        book.compare("abd", "abd2", by="commit_sha")


@pytest.fixture
def added(cli, book, tmp_path):
    def add(kind, text):
        (tmp_path / text).write_text(text)
        ran = cli("add", kind, text, "--store", book.path, "--format", "json")
        return ran.json["id"]

    return add


@pytest.mark.parametrize("kind", ["prompt", "harness"])
def test_the_input_that_is_compared_does_not_change_the_case(book, added, kind):
    before, after, fixture, edited = (
        added(*each) for each in ((kind, "v1"), (kind, "v2"), ("fixture", "f1"), ("fixture", "f2"))
    )
    book.extend(
        arm("a", "F " * 7, commit_sha="1" * 40, fixture=fixture, **{kind: before})
        + arm("a", "P " * 7, commit_sha="2" * 40, fixture=fixture, **{kind: after})[1:]
        + arm("a", "P", commit_sha="2" * 40, fixture=edited, **{kind: after})
    )
    for decision in (
        book.compare(before[:8], after[:8], by=kind),
        book.compare("1111", "2222", by="commit_sha"),
    ):
        assert (decision.verdict, subjects(decision, "changed_identity")) == ("better", ["case-00"])


def test_prompts_go_by_their_names(book):
    old, new = (book.add("prompt", text=name, name=name) for name in ("old", "new"))
    book.extend(arm("a", "F " * 7, prompt=old) + arm("a", "P " * 7, prompt=new))
    decision = book.compare("old", "new", by="prompt")
    assert decision.summary.startswith(f"new ({new[:8]}) is better than old ({old[:8]})")
    assert book.compare(old, new, by="prompt").id == decision.id
    assert book.verify().ok


def test_models_are_compared_only_on_the_same_version_of_a_case(book):
    book.extend(arm("a", "F " * 6, series_identity="1") + arm("b", "P " * 6, series_identity="2"))
    assert "--any-identity" in book.compare("a", "b").summary
    assert book.compare("a", "b", any_identity=True).verdict == "better"
    book.extend(arm("a", "P " * 6, series_identity="2"))
    figures = book.compare("a", "b").figures
    assert (figures["baseline"], figures["left_out"]["other_series"]) == (1, 6)


@pytest.mark.slow
def test_like_is_paired_with_like_where_the_subject_varies(book):
    easy, hard = {"params": {"mode": "easy"}}, {"params": {"mode": "hard"}}
    book.extend(
        arm("a", "PPPPP " * 12, **easy)
        + arm("a", "F " * 12, **hard)
        + arm("b", "P " * 12, **easy)
        + arm("b", "FFFFF " * 12, **hard)
        + arm("c", "P " * 12, cli_version="2", **easy)
    )
    same = book.compare("a", "b")
    assert (same.verdict, same.figures["baseline"]) == ("no_difference", 0.5)
    by_mode = book.compare("hard", "easy", by="params.mode")
    assert (by_mode.figures["delta"], subjects(by_mode, "note")) == (1, ["subject"])
    confounded = book.compare("b", "c", where={"params.mode": "easy"})
    assert subjects(confounded, "note") == ["cli_version"]


def test_f1_three_ways_on_counts_worked_by_hand(book):
    rows = [("a", "x", 1, 1, 3), ("a", "y", 1, 0, 0), ("b", "x", 4, 0, 0), ("b", "y", 0, 2, 1)]
    book.extend(
        trial(case, model=model, counts={"tp": tp, "fp": fp, "fn": fn})
        for model, case, tp, fp, fn in rows
    )
    figures = book.compare("a", "b", metric="micro_f1").figures
    beside = {row["metric"]: row["delta"] for row in figures["beside"]}
    assert figures["delta"] == pytest.approx(8 / 11 - 4 / 8)
    assert beside == pytest.approx({"pass_rate": 0, "macro_f1": -1 / 6, "weighted_f1": 5 / 24})
