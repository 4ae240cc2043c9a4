from datetime import UTC, datetime

import pytest

from ledger.decisions.decide import decide
from ledger.query.reader import Reader
from ledger.rules.conform.v1.rule import RULE, ConformPolicy, Played, judge
from ledger.rules.conform.v1.suite import SCENARIOS
from ledger.storage.store import Store


def passing(name):
    scores = dict.fromkeys(SCENARIOS[name].checks, 1)
    return Played(name, f"conform/{name}", "passed", scores, None, "agent 1", "none")


def judged(played, **policy):
    return judge(ConformPolicy(**policy), played, datetime(2026, 1, 1, tzinfo=UTC))


def all_but(name):
    return [passing(each) for each in SCENARIOS if each != name]


def test_the_higher_tier_is_reported_apart_unless_it_gates():
    played = all_but("context_compaction")
    judgement = judged(played)
    assert (judgement.verdict, judged(played, gate_tier="P1").verdict) == (
        "fulfilled",
        "not_fulfilled",
    )
    assert judgement.figures["tiers"] == {
        "P0": {"verdict": "fulfilled", "fulfilled": 8, "scenarios": 8, "gates": True},
        "P1": {"verdict": "not_fulfilled", "fulfilled": 0, "scenarios": 1, "gates": False},
    }
    assert judgement.summary == (
        "agent 1 fulfils 8 of 8 P0 scenarios. Outside the gate: 0 of 1 P1 scenario."
    )


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_short_of_a_pass_with_every_check_is_fulfilled(name):
    good = passing(name)
    others = [good._replace(outcome=each) for each in ("failed", "ungradable", "skipped")]
    others += [good._replace(scores=good.scores | {check: 0}) for check in good.scores]
    others.append(good._replace(scores={}))
    for trials in ([], *([each] for each in others), *([good, each] for each in others)):
        judgement = judged(all_but(name) + trials, gate_tier="P1")
        first, second, *_ = judgement.findings
        assert (judgement.verdict, first.subject) == ("not_fulfilled", name)
        assert (first.verdict, second.verdict) == ("not_fulfilled", "fulfilled")


def test_no_evidence_is_not_fulfilled():
    assert judged([]).verdict == "not_fulfilled"


def test_one_pass_is_judged_once_and_replays_after_a_retraction(book, store):
    shared = {"run_id": "ci-1", "params": {"agent": "a"}, "outcome": "passed"}
    trials = [shared | {"case_id": t.case_id, "scores": t.scores} for t in all_but(None)]
    ids = book.extend(each | {"part": "good"} for each in trials)
    book.extend(each | {"part": "bad", "outcome": "failed"} for each in trials)

    def ask():
        question = {"run_id": "ci-1", "part": "good"}
        return decide(Reader(Store(store)), RULE, ConformPolicy(), question)

    first = ask()
    assert (first.verdict, first.evidence["count"], ask().id) == ("fulfilled", 9, first.id)
    book.retract(ids[0], reason="a wrong build")
    assert ask().verdict == "not_fulfilled"
    assert book.decision(first.id).stale
    assert book.verify().ok
