import json
import shutil

import pytest

from ledger import Ledger
from ledger.records.canonical import record_line
from tests.stores import built_once, trial
from tests.support import ROOT


@built_once
def comparison(book):
    """A comparison with a retraction in it, in a store that holds other things too."""
    book.append(trial("unrelated", model="other"))
    outcomes = {"old": "failed", "new": "passed"}
    ids = book.extend(
        trial(f"case-{n}", outcome, model=model)
        for n in range(12)
        for model, outcome in outcomes.items()
    )
    book.retract(ids[0], reason="an outage")
    decision = book.compare("old", "new", by="model")
    book.append(trial("case-1", "failed", model="new"))
    return decision


@pytest.fixture
def bundle(book, tmp_path):
    book.export_decision(comparison(book).id[:10], path := tmp_path / "bundle.jsonl")
    return path


def kinds(path):
    return [problem.kind for problem in Ledger.verify_bundle(path).problems]


@pytest.mark.slow
def test_a_bundle_replays_with_no_store_and_says_what_it_cannot_prove(bundle, store, cli):
    shutil.rmtree(store)
    said = cli("verify", "--bundle", bundle).out
    assert "compare: better" in said
    assert "cannot prove that the evidence was complete" in said
    assert "an outage" in Ledger.verify_bundle(bundle).decision.caveats[0]
    assert b"unrelated" not in bundle.read_bytes()


def test_a_gate_that_carries_on_from_another_replays(cli):
    for report in sorted((ROOT / "fixtures/example/reports").iterdir())[-2:]:
        cli("import", report)
        decision = cli("gate", "--format", "json", code=None).json
    cli("export", "--decision", decision["id"], "--output", "gate.jsonl")
    assert Ledger.verify_bundle("gate.jsonl").decision.verdict == decision["verdict"]


@pytest.mark.slow
def test_changed_dropped_and_swapped_evidence_is_caught(bundle):
    lines = bundle.read_bytes().splitlines(keepends=True)
    place = next(n for n, line in enumerate(lines) if b'"case-5"' in line and b"failed" in line)
    changed = lines[place].replace(b"failed", b"passed")
    for stand_in, kind in [
        (changed, "changed_record"),
        (b"", "false_decision"),
        (record_line(json.loads(changed)["record"]), "false_decision"),
    ]:
        bundle.write_bytes(b"".join([*lines[:place], stand_in, *lines[place + 1 :]]))
        assert kinds(bundle) == [kind]
    bundle.write_bytes(b"".join(lines[:-1]))
    assert kinds(bundle) == ["cut_segment"]
    bundle.write_bytes(b"".join(lines[:1]))
    assert kinds(bundle) == ["missing_record"]


@pytest.mark.slow
def test_a_bundle_survives_windows(bundle):
    bundle.write_bytes(b"\xef\xbb\xbf" + bundle.read_bytes().replace(b"\n", b"\r\n"))
    assert kinds(bundle) == []


def test_other_files_and_records_are_refused(book, cli, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert "notes.txt: line 1: not a bundle" in cli("verify", "--bundle", "notes.txt", code=2).err
    ran = cli("export", "--decision", book.append(trial()), "--output", "out", code=2)
    assert "it is a trial record" in ran.err
    assert not (tmp_path / "out").exists()
