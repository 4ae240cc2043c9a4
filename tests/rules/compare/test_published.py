"""A real benchmark's published figures come out of `import` and `compare`."""

import json

import pytest

from tests.commands import run_in_process
from tests.support import shared

pytestmark = pytest.mark.slow

EXPECTED = json.loads(shared("cert/expected.json").read_text())
POSITIVE = ("--where", "labels.label_state=positive")
FAILING = ("--ungradable", "fail")
CLUSTERED = ("--cluster", "labels.cluster")


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    store = ("--store", tmp_path_factory.mktemp("published") / "store")
    run_in_process("import", shared("cert/trials.csv"), *store)

    def figures(baseline, challenger, metric, *words):
        asked = ("compare", baseline, challenger, "--by", "params.arm", "--metric", metric)
        ran = run_in_process(*asked, *words, *store, "--format", "json", "--dry-run", code=None)
        found = ran.json["figures"]
        beside = {row["metric"]: row["challenger"] for row in found["beside"]}
        return found | beside | {metric: found["challenger"]}

    return figures


@pytest.mark.parametrize("arm", ["with-tests", "trajectory-only"])
def test_each_arm(compare, arm):
    also = ("--also", "precision", "--also", "recall")
    labelled = compare("empty", arm, "micro_f1", *POSITIVE, *FAILING, *also)
    negative = ("--where", "labels.label_state=trusted-negative")
    scored = compare("empty", arm, "micro_f1", *POSITIVE, *negative, *FAILING)
    whole = compare("empty", arm, "macro_f1", *FAILING)
    ours = {name: labelled[name] for name in ("micro_f1", "macro_f1", "precision", "recall")} | {
        "scored_f1": scored["micro_f1"],
        "all_row_f1": whole["macro_f1"],
        "observations": whole["arms"][1]["trials"],
        "failed_runs": whole["arms"][1]["ungradable"],
        "cost_usd": whole["arms"][1]["cost_usd"],
    }
    published = EXPECTED["published"]["arms"][arm]["in_result_file"]
    assert ours == pytest.approx({name: published[name] for name in ours}, abs=1e-9)

    checks = EXPECTED["not_published"]["arms"][arm]
    dropped = compare("empty", arm, "micro_f1", *POSITIVE)
    assert labelled["weighted_f1"] == pytest.approx(checks["gold_mass_weighted_f1"])
    assert whole["micro_f1"] == pytest.approx(checks["micro_f1_over_every_row"])
    assert dropped["micro_f1"] == pytest.approx(checks["micro_f1_if_failed_runs_dropped"])


@pytest.mark.parametrize(
    ("expected", "unit"),
    [
        *((each, CLUSTERED) for each in EXPECTED["published"]["paired_f1"]),
        (EXPECTED["not_published"]["head_to_head"]["by_cluster"], CLUSTERED),
        (EXPECTED["not_published"]["head_to_head"]["by_case"], ()),
    ],
)
def test_paired_intervals(compare, expected, unit):
    arms = expected["baseline"], expected["candidate"]
    figures = compare(*arms, "macro_f1", *POSITIVE, *FAILING, *unit)
    assert (figures["cases"], figures["units"]) == (expected["paired_cases"], expected["units"])
    assert figures["delta"] == pytest.approx(expected["mean_delta"], abs=1e-9)
    # Theirs come from another random stream.
    assert [figures["low"], figures["high"]] == pytest.approx(expected["ci95"], abs=0.025)
