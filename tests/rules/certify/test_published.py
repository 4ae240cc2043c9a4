"""A real benchmark's observations, under the rules that its authors later published."""

import csv
import json

import pytest

from tests.rules.certify.experiments import RULES
from tests.support import shared

pytestmark = pytest.mark.slow

EXPECTED = json.loads(shared("cert/expected.json").read_text())
TRIALS = shared("cert/trials.csv")
CHECKS = EXPECTED["not_published"]
STOCK, CHALLENGER = "with-tests", "trajectory-only"


@pytest.fixture
def certify(book, tmp_path):
    with TRIALS.open() as file:
        rows = [row for row in csv.DictReader(file) if row["params.arm"] != "empty"]
    with (tmp_path / "arms.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    pool = [{k: v for k, v in row.items() if k.startswith(("case_id", "labels"))} for row in rows]
    book.split(pool, {"dev32": 32}, seal=["dev32"])

    def decide(**changes):
        protocol = {
            "lineage": "analyst",
            "splits": ["dev32"],
            "stock": {"params": {"arm": STOCK}},
            "challenger": {"params": {"arm": CHALLENGER}},
            "repetitions": 2,
            "metric": "micro_f1",
            "rows": ["label_state = positive"],
            "cluster": "cluster",
            "group": "family",
            "ungradable": "fail",
            "require": RULES,
        }
        registration = book.register(protocol | changes).id
        book.import_files("arms.csv", fields={"registration": registration})
        return book.certify(registration)

    return decide


def pooled(decision):
    return {row["metric"]: row for row in decision.figures["readout"] if row["group"] is None}


def assert_interval(row, expected):
    assert (row["cases"], row["units"]) == (expected["paired_cases"], expected["units"])
    assert row["delta"] == pytest.approx(expected["mean_delta"], abs=1e-9)
    # Theirs come from another random stream.
    assert [row["low"], row["high"]] == pytest.approx(expected["ci95"], abs=0.025)


def test_their_rules_reject(certify, book):
    decision, expected = certify(), CHECKS["under_the_2026_08_02_rules"]
    assert decision.verdict == expected["result"]
    assert {each.subject: each.verdict == "met" for each in decision.findings[:2]} == {
        "pooled": expected["challenger_micro_at_least_stock"],
        "mini-SWE-agent": expected["ci_low_at_least_minus_0.10"],
    }
    assert_interval(pooled(decision)["macro_f1"], CHECKS["head_to_head"]["by_cluster"])
    for ours, arm in zip(decision.figures["arms"], (STOCK, CHALLENGER), strict=False):
        published = EXPECTED["published"]["arms"][arm]["in_result_file"]
        assert pooled(decision)["micro_f1"][ours["arm"]] == pytest.approx(published["micro_f1"])
        assert ours["cost_usd"] == pytest.approx(published["cost_usd"])
        assert ours["ungradable"] / ours["trials"] == CHECKS["arms"][arm]["failed_run_share"]
    assert "would be promote if ungradable trials were left out" in str(decision.findings)
    assert book.verify().ok


def test_leaving_ungradable_runs_out_flips_the_verdict(certify):
    decision = certify(ungradable="exclude")
    assert decision.verdict == "promote"
    dropped = CHECKS["arms"][CHALLENGER]["micro_f1_if_failed_runs_dropped"]
    assert decision.figures["challenger"] == pytest.approx(dropped)


@pytest.mark.parametrize(
    ("cluster", "key", "verdict"),
    [("cluster", "by_cluster", "promote"), (None, "by_case", "reject")],
)
def test_the_resampling_unit_flips_a_verdict(certify, cluster, key, verdict):
    rule = {"metric": "macro_f1", "figure": "low", "at_least": -0.058}
    decision = certify(cluster=cluster, require=[rule])
    assert decision.verdict == verdict
    assert_interval(pooled(decision)["macro_f1"], CHECKS["head_to_head"][key])


def test_the_rows_move_the_result(certify):
    every_row = CHECKS["arms"][CHALLENGER]["micro_f1_over_every_row"]
    assert certify(rows=[], cluster=None).figures["challenger"] == pytest.approx(every_row)


@pytest.mark.parametrize("arm", [STOCK, CHALLENGER, "empty"])
def test_the_published_figures_that_the_tests_of_compare_leave(book, arm):
    book.import_files(TRIALS)
    published = EXPECTED["published"]["arms"][arm]["in_result_file"]
    other = STOCK if arm == "empty" else "empty"

    def compare(metric, *states):
        where = {"labels.label_state": states} if states else None
        options = {
            "where": where,
            "ungradable": "fail",
            "dry_run": True,
            "also": ["precision", "recall"],
        }
        figures = book.compare(other, arm, by="params.arm", metric=metric, **options).figures
        beside = {row["metric"]: row["challenger"] for row in figures["beside"]}
        return figures["arms"][1] | beside | {metric: figures["challenger"]}

    labelled, whole = compare("micro_f1", "positive"), compare("macro_f1")
    ((predicted, unknown),) = book.sql(
        "select sum(counts['tp'] + counts['fp']) filter (labels['label_state'] <> 'unlabeled'),"
        f" count(*) - count(cost_usd) from trials where params['arm'] = '{arm}'"
    ).fetchall()
    ours = {name: labelled[name] for name in ("precision", "recall", "micro_f1", "macro_f1")} | {
        "observations": whole["trials"],
        "failed_runs": whole["ungradable"],
        "predicted_on_scored_rows": predicted,
        "scored_f1": compare("micro_f1", "positive", "trusted-negative")["micro_f1"],
        "all_row_f1": whole["macro_f1"],
        "cost_usd": whole["cost_usd"],
        "cost_unknown_runs": unknown,
    }
    assert ours == pytest.approx(published, abs=1e-9)
