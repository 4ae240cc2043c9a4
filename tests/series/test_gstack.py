"""The values that gstack's own script gives."""

import json
import shutil
from pathlib import Path

import pytest

from ledger.series.globs import GlobIndex, matcher
from ledger.series.registry import read_registry
from ledger.series.tree import files_digest
from tests.git.repos import Checkout
from tests.series.samples import JSON, outcome_line
from tests.support import shared

GOLDEN = shared("series")
EXPECTED = json.loads((GOLDEN / "expected.json").read_bytes())
QUIRKS = json.loads((GOLDEN / "quirks.json").read_bytes())
LISTED = ("--registry", GOLDEN / "registry.json")
V2 = ("--scheme", "gstack-v2")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("history"))
    checkout.load((GOLDEN / "history.fi").read_bytes())
    assert checkout.git("rev-parse", "HEAD") == EXPECTED["head"]
    return checkout


def keys_of(rows, case="case_id"):
    return {
        row[case]: {"identity": row["series_identity"], "fingerprint": row["series_fingerprint"]}
        for row in rows
    }


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def one_case_registry(sample):
    touchfiles = {sample["case"]: sample["patterns"]}
    registry = {"touchfiles": touchfiles, "harness": {"version": sample["harnessVersion"]}}
    Path("registry.json").write_text(json.dumps(registry))
    return "--registry", "registry.json"


@pytest.mark.parametrize("where", [(), ("--work-tree",), ("--ref", "main")])
def test_identities(cli, history, where):
    rows = cli("identity", *LISTED, *V2, "--repo", history.root, *where, *JSON).json
    assert keys_of(rows) == EXPECTED["identities"]
    assert {row["harness_version"] for row in rows} == {str(EXPECTED["harnessVersion"])}


def test_stamps(cli, history):
    path = shutil.copyfile(GOLDEN / "trial-outcomes.jsonl", "outcomes.jsonl")
    before = lines_of(path)
    ran = cli("stamp", path, *LISTED, *V2, "--repo", history.root, *JSON)
    assert ran.json == {"stamped": len(before)}
    for old, new in zip(before, lines_of(path), strict=True):
        keys = EXPECTED["identities"][old["case"]]
        assert new == old | {
            "series_identity": keys["identity"],
            "series_fingerprint": keys["fingerprint"],
            "harness_version": EXPECTED["harnessVersion"],
        }


def test_harness_files(cli, history, tmp_path):
    clone = history.clone(tmp_path / "clone")
    cli(
        "harness", "bump", "--non-behavioral", "--reason", "the first pin", *LISTED, "--repo", clone
    )
    manifest = json.loads((clone / "harness-version.json").read_bytes())
    assert manifest["version"] == EXPECTED["harnessVersion"]
    assert {path: pin["blob"] for path, pin in manifest["files"].items()} == EXPECTED[
        "harnessFiles"
    ]


@pytest.mark.parametrize("flags", [(), ("--bare",)])
def test_the_weekly_backtest(cli, history, tmp_path, flags):
    when = ("--weeks", EXPECTED["weeks"], "--now", EXPECTED["now"])
    clone = history.clone(tmp_path / "clone", *flags)
    found = cli("backtest", *LISTED, "--repo", clone, *when, *JSON).json
    rows = [
        {
            "variant": row["scheme"].removeprefix("gstack-"),
            "latestQualifying": row["qualifying"],
            "present": row["present"],
            "meanShareLast8": row["mean_share"],
            "medianChanges": row["median_changes"],
        }
        for row in found["schemes"]
    ]
    ours = {"revisions": found["revisions"], "harnessChanges": found["harness_changes"]}
    assert ours | {"rows": rows} == EXPECTED["weeklyBacktest"]


@pytest.mark.parametrize(
    ("ungradable", "key"), [("exclude", "recordBacktestWithoutInfra"), ("fail", "recordBacktest")]
)
def test_the_recorded_backtest(cli, history, ungradable, key):
    cli("import", GOLDEN / "trial-outcomes.jsonl")
    flags = (*LISTED, *V2, "--repo", history.root, "--ungradable", ungradable)
    found = cli("backtest", "--recorded", *flags, *JSON).json
    assert EXPECTED[key] == {
        "trials": found["trials"],
        "revisions": len(found["revisions"]),
        "missing": found["missing"],
        "recorded": found["as_stamped"],
        "v2": found["schemes"][0]["qualifying"],
        "blocking": found["blocking"],
    }


@pytest.mark.parametrize("sample", QUIRKS["mondays"], ids=lambda sample: sample["now"])
def test_cut_offs_fall_on_mondays(cli, history, sample):
    ran = cli("backtest", *LISTED, *V2, "--repo", history.root, "--now", sample["now"], *JSON)
    assert ran.json["revisions"][-1] == sample["lastRevision"]


@pytest.mark.parametrize("sample", QUIRKS["globs"], ids=lambda sample: sample["pattern"])
def test_only_stars_are_special(sample):
    pattern, path = sample["pattern"], sample["path"]
    script_reads_a_regex = not set(pattern).isdisjoint("?+[(|")
    fits = pattern == path if script_reads_a_regex else sample["matches"]
    assert bool(matcher(pattern)(path)) is fits
    assert GlobIndex([pattern]).fitting(path) == [pattern] * fits


def test_lines_are_sorted_in_utf_16():
    sample = QUIRKS["sort"]
    files = {entry["file"]: entry["blob"] for entry in sample["entries"]}
    assert files_digest(files, sample["case"]) == sample["fingerprint"]
    harness = f"harness {sample['harnessVersion']}"
    assert files_digest(files, sample["case"], harness) == sample["identity"]


def test_non_ascii_paths_always_count(cli, checkout):
    sample = QUIRKS["quoting"]
    checkout.commit(sample["files"])
    checkout.git("config", "core.quotePath", "true")
    found = keys_of(cli("identity", *one_case_registry(sample), *V2, *JSON).json)[sample["case"]]
    assert found.items() < sample["core.quotePath=false"].items()


def test_an_unknown_case_owns_nothing_and_gets_a_warning(cli, checkout):
    sample = QUIRKS["unknownCase"]
    checkout.commit({"fixtures/a": "1", "outcomes.jsonl": outcome_line(sample["case"])})
    listed = one_case_registry(sample | {"case": "other", "patterns": ["fixtures/**"]})
    assert "unknown to the registry" in cli("stamp", "outcomes.jsonl", *listed, *V2).err
    assert keys_of(lines_of("outcomes.jsonl"), "case")[sample["case"]].items() < sample.items()


def test_the_real_registry_is_read_whole():
    path = GOLDEN / "real-registry.json"
    cases, document = read_registry(path).cases, json.loads(path.read_bytes())
    for name, patterns in (document["judgeTouchfiles"] | document["touchfiles"]).items():
        assert cases[name].patterns == tuple(patterns)
