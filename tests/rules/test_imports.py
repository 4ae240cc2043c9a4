"""What a rule version may reach. `lint-imports` holds the code to it; this holds the contract."""

import runpy
import tomllib

import pytest
from grimp import ImportGraph

from tests.support import ROOT


def is_kept(importer, imported):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    (options,) = [each for each in settings["contracts"] if each["type"] == "rule_versions"]
    contract = runpy.run_path(str(ROOT / "tools/rule_versions.py"))["RuleVersions"]
    graph = ImportGraph()
    graph.add_import(importer=f"ledger.{importer}", imported=f"ledger.{imported}")
    return contract(options["name"], settings, options).check(graph, verbose=False).kept


@pytest.mark.parametrize(
    ("importer", "imported", "kept"),
    [
        ("rules.gate.v1.gather", "query.for_rules", True),
        ("rules.gate.v2.judge", "rules.gate.v1.panel", True),
        ("rules.certify.v1.readout", "rules.compare.v1.cells", True),
        ("rules.gate.question", "rules.gate.v1.policy", True),
        ("rules.gate.v1.gather", "query.lookup", False),
        ("rules.gate.v1.gather", "formats.junit", False),
        ("rules.gate.v1", "storage.store", False),
        ("rules.gate.v1.gather", "rules.gate.question", False),
        ("rules.gate.v1.judge", "rules.gate.v2.panel", False),
        ("rules.certify.v1.readout", "rules.compare.v2.cells", False),
        ("report.write", "rules.gate.v1.entries", False),
    ],
)
def test_the_contract_keeps_versions_apart(importer, imported, kept):
    assert is_kept(importer, imported) is kept


def test_no_rule_names_the_internal_schema():
    files = [*ROOT.glob("ledger/rules/**/*.py"), *ROOT.glob("ledger/rules/**/*.sql")]
    assert files
    assert [each for each in files if "internal." in each.read_text("utf-8")] == []
