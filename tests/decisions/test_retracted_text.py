"""What a decision quoted of a record is shown nowhere once that record is retracted."""

import pytest

from tests.stores import trial

SECRET = "hunter2"


def everything_shown(book, cli, decision, page):
    book.report(page)
    return {
        "page": page.read_text("utf-8"),
        "comment": book.publish(decision.id, dry_run=True)["body"],
        "terminal": cli("show", decision.id).out,
        "library": str(book.decision(decision.id)),
    }


@pytest.mark.slow
@pytest.mark.parametrize("method", ["sequential", "rerun"])
@pytest.mark.parametrize("message", [f"no (really): {SECRET}\nmore", SECRET + " x" * 400])
def test_a_retracted_message_is_withheld(book, cli, tmp_path, method, message):
    book.extend(trial(run_id=str(run), branch="main") for run in range(30))
    leak = book.append(trial(outcome="failed", run_id="31", branch="pr", message=message))
    decision = book.gate(run="31", method=method)
    stored = book.get(decision.id)
    before = everything_shown(book, cli, decision, tmp_path / "page.html")
    assert all(SECRET in text for text in before.values())
    book.retract(leak, reason="it holds a password")
    for where, text in everything_shown(book, cli, decision, tmp_path / "page.html").items():
        assert SECRET not in text, where
        assert "retracted]" in text or r"retracted\]" in text, where
    assert book.get(decision.id) == stored
    assert book.verify().ok


def test_a_later_decision_quotes_a_trial_that_says_the_same(book):
    book.extend(trial(run_id=str(run), branch="main") for run in range(30))
    book.retract(book.append(trial(outcome="failed", run_id="31", message="down")), reason="outage")
    book.append(trial(outcome="failed", run_id="32", branch="pr", message="down"))
    assert "(down)" in str(book.decision(book.gate(run="32").id))


def test_a_retracted_quarantine_entry_is_withheld_though_no_trial_is(book):
    book.extend(trial(run_id=str(run), branch="main") for run in range(3))
    entry = book.quarantine(
        "login", owner="shop", reason=f"the password {SECRET} expires at random"
    )
    book.append(trial(outcome="failed", run_id="4", branch="pr"))
    decision = book.gate(run="4", method="rerun")
    assert SECRET in str(book.decision(decision.id))
    book.retract(entry, reason="it holds a password")
    assert SECRET not in str([book.decision(decision.id), book.quarantined()])
