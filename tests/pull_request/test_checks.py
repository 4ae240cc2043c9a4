"""Each check of `review --base`, on a change that passes it and on one that does not."""

import shutil
from fnmatch import fnmatchcase

import pytest

from ledger.query.parts import Part
from ledger.storage.files import load_checked, save_checked
from ledger.storage.shallow import Shallow, write_mark
from tests.pins.samples import sha
from tests.stores import append_raw, count, segment_holding, trial
from tests.verify.test_anchors import allow, make_key

STRICT = 'rule = "gate"\nmethod = "threshold"\nmin_trials = 10\n'
LOOSE = STRICT.replace("10", "2")


def expect(remarks, *patterns):
    assert len(remarks) == len(patterns), remarks
    assert all(map(fnmatchcase, remarks, patterns)), remarks


def gate(pr, policy="gate.toml"):
    """Three passes on main, which satisfy `LOOSE` and are too few for `STRICT`."""
    with pr.book() as book:
        ids = [book.append(trial("pay", run_id=run, branch="main")) for run in "123"]
        return book.gate(policy).id, ids


def test_additions_and_a_pack_hold(pr, cli):
    with pr.book() as book:
        book.append(trial("new"))
    cli("pack", "--compress")
    pr.commit({"src/app.py": "2\n"})
    assert {check["status"] for check in pr.review()["checks"]} == {"ok"}
    summary = pr.run().out
    assert "nothing removed or changed" in summary
    assert "The evidence holds." in summary


def test_a_dropped_batch_fails_though_the_store_verifies(pr):
    with pr.book() as book:
        dropped = segment_holding(pr.store, book.append(trial("pay", "failed")))
    pr.merge()
    pr.commit({dropped: None})
    with pr.book() as book:
        assert book.verify().ok
    expect(pr.remarks("store"), f"error: store/log/{dropped.name}: *removed or rewritten*")


def test_a_damaged_store_fails_and_the_rest_is_still_checked(pr):
    segment = segment_holding(pr.store, pr.first_trial)
    segment.chmod(0o644)
    pr.commit({segment: segment.read_text().replace("passed", "failed")})
    found = {check["name"]: check["status"] for check in pr.review()["checks"]}
    assert (found["store"], found["pins"]) == ("failed", "ok")


def test_what_the_base_added_later_is_no_loss(pr):
    pr.commit({"src/app.py": "2\n"})
    pr.git("checkout", "main")
    with pr.book() as book:
        book.append(trial("later"))
    pr.on_main({})
    assert pr.review()["ok"]


def test_a_store_cannot_be_removed_moved_or_overlooked(pr):
    pr.git("mv", "store", "evidence")
    for flags in ((), ("--store", "evidence")):
        expect(pr.remarks("store", *flags), "error: store/ledger.toml: *removed or moved.")
    pr.merge()
    assert pr.review()["ok"]
    pr.commit({segment_holding(pr.root / "evidence", pr.first_trial): None})
    expect(pr.remarks("store"), "error: evidence/ledger.toml: *name it with --store.")


def test_it_needs_no_store(pr):
    shutil.rmtree(pr.store)
    pr.merge()
    pr.commit({"a.md": f"`src/app.py` (`{sha('other')}`)"})
    expect(pr.remarks("pins"), "error: a.md: The pin * of src/app.py is a mismatch*")
    assert not pr.store.exists()


def test_pins_of_changed_documents_and_of_the_description(pr, tmp_path):
    wrong, absent = f"`src/app.py` (`{sha('other')}`)", f"`arm/result.json` (`{sha('arm')}`)"
    pr.merge({"untouched.md": wrong})
    pr.commit({"changed.md": absent})
    expect(pr.remarks("pins"), "warning: changed.md: * is missing*")
    expect(pr.remarks("pins", "--strict"), "error: changed.md: * is missing*")
    (tmp_path / "arms").mkdir()
    (tmp_path / "arms/result.json").write_text("arm")
    expect(
        pr.remarks("pins", "--root", "../arms", "--text", "-", stdin=f"Hi.\n\n{wrong}".encode()),
        "error: : Line 3 of the description: *mismatch*",
    )


def test_the_head_of_githubs_trial_merge_is_the_pull_requests_own(pr):
    head = pr.commit({"src/app.py": "2\n"})
    pr.on_main({"other.py": ""})
    base = pr.git("rev-parse", "main")
    pr.git("checkout", "--detach", "main")
    pr.git("merge", "--no-ff", "change", f"--message=Merge {head} into {base}")
    found = pr.review("--text", "-", stdin=f"Reviewed head: {head}".encode())
    assert (found["ok"], found["head"], found["pins"][0]["status"]) == (True, head, "ok")


@pytest.mark.slow
def test_the_harness_pin_must_be_current(pr, cli):
    pr.commit({"helpers/judge.py": "1\n"})
    cli("harness", "bump", "--pattern", "helpers/**", "--reason", "pin the helpers")
    pr.merge()
    expect(pr.remarks("harness"))
    pr.commit({"helpers/judge.py": "2\n"})
    expect(pr.remarks("harness"), "error: helpers/judge.py: This harness file was changed*")

    manifest = pr.root / "harness-version.json"
    blobs = [pr.git("rev-parse", f"{ref}:helpers/judge.py") for ref in ("main", "HEAD")]
    pinned = manifest.read_text()
    manifest.write_text(pinned.replace(*blobs))
    expect(pr.remarks("harness"), "error: helpers/judge.py: Its pin was edited*")
    manifest.unlink()
    expect(pr.remarks("harness"), "error: harness-version.json: *removed or moved.")

    manifest.write_text(pinned)
    cli("harness", "bump", "--non-behavioral", "--reason", "only a comment")
    expect(pr.remarks("harness"), "warning: helpers/judge.py: *non-behavioral: only a comment")
    pr.write({"helpers/judge.py": "3\n"})
    cli("harness", "bump", "--reason", "a stricter judge")
    expect(pr.remarks("harness"), "warning: harness-version.json: *version 2*")


@pytest.mark.slow
def test_a_cited_decision_holds_until_its_evidence_is_retracted(pr):
    pr.merge({"gate.toml": LOOSE})
    decision, trials = gate(pr)
    pr.merge()
    pr.commit({"notes.md": f"Gated by decision `{decision[:12]}`."})
    expect(pr.remarks("decisions"), "notice: notes.md: The gate decision * says pass*")
    with pr.book() as book:
        book.retract(trials[0], reason="the wrong build")
    expect(pr.remarks("decisions"), "error: notes.md: The gate decision * is stale*")
    expect(pr.remarks("retractions"), "warning: : Retraction * names 1 record: the wrong build")
    pr.merge()
    expect(pr.remarks("retractions"))


def test_a_forged_decision_does_not_replay(pr):
    pr.merge({"gate.toml": STRICT})
    decision, _ = gate(pr)
    with pr.book() as book:
        record = {name: value for name, value in book.get(decision).items() if name != "id"}
    pr.merge()
    append_raw(pr.store, record | {"verdict": "pass"})
    expect(pr.remarks("decisions"), "error: : The gate decision * does not replay.")


def test_the_bases_decisions_are_replayed_only_if_cited(pr):
    with pr.book() as book:
        record = book.get(book.gate().id)
    (forged,) = append_raw(pr.store, record | {"summary": "All is well."})
    pr.merge({"claim.txt": ""})
    assert pr.review()["ok"]
    pr.commit({"NOTES.md": f"Decision {forged} says so.\n"})
    expect(pr.remarks("decisions"), "error: NOTES.md: The gate decision * does not replay.")


@pytest.mark.slow
def test_a_committed_shallow_mark_excuses_no_decision(pr):
    with pr.book() as book:
        record = book.get(book.gate().id)
        mark = book._store.layout.shallow_mark
        write_mark(book._store.layout, Shallow())
    append_raw(pr.store, record | {"heads": ["0" * 64]})
    pr.git("add", "--force", str(mark))
    pr.commit({})
    assert pr.remarks("store")[0].startswith("error: : The store is shallow, so it cannot prove")


@pytest.mark.slow
def test_a_rerun_gate_is_held_to_the_bases_policy_with_that_policys_baselines(pr):
    pr.merge({"gate.toml": 'rule = "gate"\n'})
    with pr.book() as book:
        book.append(trial("login", run_id="1", branch="main"))
        book.gate(run="1", method="rerun")
        book.gate({"case": "l*"}, run="1", method="rerun")
        book.extend(trial(*each, run_id="2") for each in [("login",), ("search", "failed")])
        narrowed = book.gate({"case": "l*"}, run="2", method="rerun")
    pr.commit({})
    remarks = [each for each in pr.remarks("decisions") if "not made under" in each]
    assert [each.partition(":")[0] for each in remarks] == ["warning", "error"]
    assert narrowed.id[:12] in remarks[1]
    assert "which says insufficient" in remarks[1]


@pytest.mark.parametrize("policy", ["gate.toml", "mine.toml"])
@pytest.mark.slow
def test_a_pull_request_cannot_loosen_its_own_policy(pr, policy):
    pr.merge({"gate.toml": STRICT})
    pr.write({policy: LOOSE})
    gate(pr, policy)
    pr.commit({})
    expect(
        pr.remarks("decisions"),
        "notice: : * says pass*",
        "error: : * not made under the base's gate.toml, which says insufficient*min_trials*to 2.",
    )
    said = "The gate policy is changed: min_trials*" if policy == "gate.toml" else "A new gate*"
    expect(pr.remarks("policies"), f"warning: {policy}: {said}")


def test_an_old_fork_is_held_to_the_bases_present_policy(pr):
    pr.merge({"gate.toml": LOOSE})
    gate(pr)
    pr.commit({})
    assert pr.review()["ok"]
    pr.on_main({"gate.toml": STRICT})
    expect(pr.remarks("decisions"), "notice: *", "error: *which says insufficient*")


def test_a_policy_that_is_only_reworded_is_unchanged_and_a_removed_one_is_named(pr):
    pr.merge({"gate.toml": STRICT, "pyproject.toml": "[project]\n"})
    pr.commit({"gate.toml": f"# Ours.\n{STRICT}", "pyproject.toml": "[tool]\n"})
    expect(pr.remarks("policies"))
    pr.commit({"gate.toml": None})
    expect(pr.remarks("policies"), "warning: gate.toml: *removed*")


def test_a_committed_cache_hides_no_retraction(pr):
    with pr.book() as book:
        book.retract(pr.first_trial, reason="inconvenient")
        (retracting,) = book._store.snapshot().history.heads
    (manifest,) = pr.store.glob(".cache/rows-*/manifest")
    parts, disputed = load_checked(manifest)
    Part._make(parts[0]).batches.append(retracting)
    save_checked(manifest, [parts, disputed])
    with pr.book() as book:
        assert count(book) == 2
    pr.git("add", "--force", "store/.cache")
    pr.commit({})
    expect(pr.remarks("retractions"), "warning: : Retraction * names 1 record: inconvenient")


def test_a_quarantine_by_hand_is_pointed_out(pr, cli):
    cli("quarantine", "search", "--owner", "shop", "--reason", "the index is being rebuilt")
    expect(pr.remarks("retractions"), "warning: : The quarantine of 'search' *being rebuilt")


def test_allowed_signers_are_those_of_the_base(pr, cli, tmp_path):
    ours, theirs = make_key(tmp_path / "ours"), make_key(tmp_path / "theirs")
    allow(pr.store / "allowed_signers", ours)
    pr.merge()
    allow(pr.store / "allowed_signers", theirs)
    cli("sign", "--key", theirs)
    pr.commit({})
    cli("verify")
    changed = "warning: store/allowed_signers: *Those of the base were used."
    expect(pr.remarks("store"), changed, "error: *sign*")
    cli("sign", "--key", ours)
    expect(pr.remarks("store"), changed)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--base origin/main"),
        (["--base", "nowhere"], "no commit is called 'nowhere'"),
        (["--base", "main", "--repo", ".."], "not in a git work tree"),
        (["--base", "main", "--", "true"], "only with --record"),
        (["--record", "--tool", "lint"], "either a command"),
        (["--record", "--exit-status", "0"], "the name of what was run"),
        (["--record", "--covers", "lib/**", "--", "true"], "no tracked file fits 'lib/**'"),
        (["--record", "--tool", "a", "--exit-status", "0", "--output", "b"], "b: no such file"),
        (["--record", "--", "no-such-program"], "no-such-program"),
    ],
)
def test_bad_input_writes_nothing(pr, cli, words, message):
    assert message in cli("review", *words, code=2).err
    assert pr.git("status", "--porcelain") == ""


def test_a_shallow_clone_is_told_to_fetch(pr, cli, tmp_path, monkeypatch):
    pr.commit({"src/app.py": "2\n"})
    monkeypatch.chdir(pr.clone(tmp_path / "shallow", "--depth=1", "--no-single-branch"))
    assert "git fetch --unshallow" in cli("review", "--base", "origin/main", code=2).err
