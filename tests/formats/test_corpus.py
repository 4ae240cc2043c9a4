"""Real files of every format, and inputs that trip other tools, give their known counts."""

import json
from collections import Counter

import pytest

from ledger.errors import InputError
from ledger.formats.base import ReadOptions
from ledger.formats.registry import identify
from ledger.records.trial import OUTCOMES
from ledger.sources.discovery import open_sources
from tests.formats.reading import outcomes, read_source
from tests.support import shared

CORPUS = shared("corpus")
EXPECTED = {
    f"{folder}/{name}": entry
    for folder in ("files", "faults")
    for name, entry in json.loads((CORPUS / folder / "expected.json").read_bytes()).items()
}


def read(name, scratch):
    trials = []
    for source in open_sources([CORPUS / name], scratch):
        assert identify(source, None, ReadOptions()).name == EXPECTED[name]["format"]
        trials += read_source(source, EXPECTED[name]["format"])
    return trials


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" not in EXPECTED[name]])
def test_counts(name, tmp_path):
    expected, trials = EXPECTED[name], read(name, tmp_path)
    assert len(trials) == expected["trials"]
    assert outcomes(trials) == Counter({outcome: expected[outcome] for outcome in OUTCOMES})
    by_name = {trial["case_id"].rpartition("::")[2]: trial for trial in trials}
    if "cases" in expected:
        assert len({trial["case_id"] for trial in trials}) == expected["cases"]
    if "names" in expected:
        assert list(by_name) == expected["names"]
    if "seconds" in expected:
        assert {test: trial["duration_s"] for test, trial in by_name.items()} == expected["seconds"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" in EXPECTED[name]])
def test_refusals(name, tmp_path):
    with pytest.raises(InputError, match=EXPECTED[name]["error"]):
        read(name, tmp_path)


MORE = json.loads((CORPUS / "more-files/expected.json").read_bytes())


@pytest.mark.parametrize("name", [name for name in MORE if not name.startswith("swe-bench-pro")])
def test_counts_of_more_formats(name, cli):
    (file,) = cli("import", CORPUS / "more-files" / name, "--dry-run", "--format", "json").json[
        "files"
    ]
    assert [file[outcome] for outcome in OUTCOMES] == [MORE[name][outcome] for outcome in OUTCOMES]
