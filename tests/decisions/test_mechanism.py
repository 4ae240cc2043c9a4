"""What every rule shares, shown mostly with the gate."""

import pytest
from blake3 import blake3

from ledger import Ledger
from ledger.decisions.decide import decide
from ledger.errors import ConflictError
from ledger.rules.registry import find_rule
from tests.rules.gate.histories import on_main, proposed
from tests.stores import append_raw, column, kept_files, merge_in, problem_kinds, trial

TEN = "P" * 10


@pytest.fixture
def failing(book):
    """A store whose newest run fails the gate."""
    on_main(book, a=TEN, b=TEN)
    proposed(book, {"run_id": "pr"}, a="P", b="F")
    return book


def cited(book, decision):
    query = f"SELECT record_id FROM citations WHERE decision_id = '{decision.id}' ORDER BY 1"
    return column(book, query)


def test_it_is_said_once(failing, store):
    dry = failing.gate(dry_run=True)
    assert (dry.stored, failing.decisions()) == (False, [])
    first = failing.gate()
    files = kept_files(store)
    with Ledger.open(store) as again:
        assert again.gate().id == again.gate({"min_trials": 10}, dry_run=True).id == first.id
    assert kept_files(store) == files
    failing.append(trial("elsewhere", run_id="other", branch="other"))
    assert failing.gate(run="pr").id == first.id
    assert failing.gate(run="pr", min_trials=5).id != first.id
    on_main(failing, a="P", b="P")
    assert failing.gate(run="pr").id != first.id


def test_citations_are_all_the_evidence_as_it_was(failing):
    evidence = sorted(column(failing, "SELECT id FROM trials"))
    decision = failing.gate()
    on_main(failing, a="P", b="P")
    failing.retract(evidence[0], reason="a bad runner")
    assert cited(failing, decision) == evidence
    digest = blake3("".join(f"{each}\n" for each in evidence).encode()).hexdigest()
    assert (decision.evidence["count"], decision.evidence["digest"]) == (22, digest)
    assert failing.verify().ok


def test_the_decisions_view_holds_those_that_stand(failing):
    first, second = failing.gate(), failing.gate(run="main-9")
    failing.retract(first.id, reason="asked by mistake")
    rows = failing.sql("SELECT id, rule, verdict, evidence_count FROM decisions").fetchall()
    assert rows == [(second.id, "gate", "pass", 20)]


def test_a_record_does_not_grow_with_its_evidence(book):
    on_main(book, **{f"case-{number}": TEN for number in range(300)})
    decision = book.gate()
    stored = book.decision(decision.id)
    assert (len(decision.findings), len(stored.findings)) == (300, 50)
    assert stored.omitted == {"healthy": 250}
    assert len(cited(book, decision)) == 3000


@pytest.mark.slow
def test_forged_decisions_with_right_hashes_fail_verify(failing, store):
    honest = failing.get(failing.gate().id)
    first, *rest = honest["findings"]
    forgeries = {
        "verdict is 'pass'": {"verdict": "pass"},
        "summary": {"summary": "All is well."},
        "figures.blocking": {"figures": honest["figures"] | {"blocking": 0}},
        "findings[0]": {"findings": rest},
        "findings[0].cites[0]": {"findings": [first | {"cites": rest[0]["cites"]}, *rest]},
        "evidence.count": {"evidence": honest["evidence"] | {"count": 21}},
        "evidence.digest": {"evidence": honest["evidence"] | {"digest": "0" * 64}},
        "question": {"question": {"runs": 7}},
        "not in the store": {"policy": "0" * 64},
        "dated": {"decided_at": "2020-01-01T00:00:00Z"},
    }
    ids = append_raw(store, *(honest | changes for changes in forgeries.values()))
    problems = {each.record: each for each in failing.verify().problems}
    assert {each.kind for each in problems.values()} == {"false_decision"}
    for forged, named in zip(ids, forgeries, strict=True):
        assert named in problems[forged].message
    failing.retract(*ids, reason="forged")
    assert failing.verify().ok


def test_a_decision_that_looked_away_from_new_evidence_fails_verify(book, store):
    on_main(book, a=TEN)
    earlier = book.get(book.gate().id)
    book.append(trial("a", "failed", run_id="main-9", branch="main"))
    append_raw(store, earlier | {"decided_at": book.gate(dry_run=True).decided_at})
    assert "leaves out evidence" in book.verify().problems[0].message


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"rule_version": 99}, "unreplayable_decision"),
        ({"rule": "oracle"}, "unreplayable_decision"),
        ({"findings": "none"}, "malformed_record"),
    ],
)
def test_a_decision_that_cannot_be_replayed_is_not_trusted(failing, store, changes, kind):
    append_raw(store, failing.get(failing.gate().id) | changes)
    assert problem_kinds(failing) == [kind]


def test_a_retraction_makes_it_stale_and_the_next_one_says_so(failing):
    decision = failing.gate()
    on_main(failing, a="P", b="P")
    assert failing.decision(decision.id).stale == []
    retraction = failing.retract(run="main-3", reason="the disk was full")
    assert failing.decision(decision.id).stale == [
        "it rests on 2 retracted records: the disk was full"
    ]
    assert "took 2 trials out of the evidence: the disk was full" in failing.gate().caveats[0]
    failing.retract(retraction.id, reason="it was not")
    assert failing.decision(decision.id).stale == []


def test_a_new_identity_makes_it_stale(book):
    on_main(book, {"series_identity": "old"}, a=TEN, b=TEN)
    decision = book.gate()
    on_main(book, {"series_identity": "new"}, b="P")
    assert book.decision(decision.id).stale == ["the identity of 1 case has moved, such as 'b'"]


def test_none_is_made_over_a_conflict(failing, store):
    merge_in(store, trial("b", run_id="pr", branch="topic", repetition=1))
    rule = find_rule("gate", 1)
    with pytest.raises(ConflictError, match="2 trials in conflict"):
        decide(failing._reader, rule, rule.policy(), {"runs": ["pr"]})
