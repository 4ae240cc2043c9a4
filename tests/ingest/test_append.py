from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import ConflictError, InputError, Ledger
from ledger.records.trial import RESULT
from tests.stores import column, count, kept_files, merge_in, problem_kinds, segments, trial

KEYED = {"run_id": "7", "repetition": 1}


def test_an_unnumbered_trial_is_always_new(book):
    assert book.append(trial()) != book.append(trial())
    assert len(set(book.extend([trial(), trial()]))) == 2
    assert count(book) == 4


def test_the_same_key_and_result_is_stored_once(book, store, caplog):
    first = book.append(trial(**KEYED))
    before = kept_files(store)
    same = trial(**KEYED, attempt=1, retry=0, duration_s=3, labels={"a": "b"})
    assert book.append(same) == Ledger.open(store).append(same) == first
    assert kept_files(store) == before
    assert "already stored" in caplog.text
    other = trial(run_id="8", retry=0)
    assert book.extend([other, same, other]) == [book.append(other), first, book.append(other)]


def test_each_part_of_the_key_tells_trials_apart(book, store):
    prompt = book.add("prompt", text="Be brief.")
    changes = [
        *({name: "x"} for name in ("model", "cli_version", "policy_version", "run_id", "part")),
        *({name: 2} for name in ("attempt", "repetition", "retry")),
        {"case": "other"},
        {"params": {"os": "mac"}},
        {"prompt": prompt},
    ]
    book.append(trial(**KEYED))
    book.extend(trial(**KEYED | change, outcome="failed") for change in changes)
    assert (count(book), problem_kinds(book)) == (len(changes) + 1, [])


def test_each_part_of_the_result_conflicts(book):
    changes = {
        "outcome": "failed",
        "scores": {"q": 1},
        "counts": {"tp": 1},
        "violations": ["loop"],
        "cached": True,
        "commit_sha": "abc",
        "series_identity": "x",
    }
    assert {*changes, "registration"} == set(RESULT)
    first = book.append(trial(**KEYED))
    for name, value in changes.items():
        with pytest.raises(ConflictError, match=f"{first[:12]}: {name} is"):
            book.append(trial(**KEYED, **{name: value}))


def test_a_writer_sees_what_another_has_done_since(book, store):
    book.append(trial("earlier", **KEYED))
    other = Ledger.open(store)
    theirs = other.append(trial(**KEYED))
    with pytest.raises(ConflictError):
        book.append(trial(outcome="failed", **KEYED))
    other.retract(theirs, reason="misjudged")
    book.append(trial(outcome="failed", **KEYED))
    assert column(book, "SELECT outcome FROM trials WHERE case_id = 'login'") == ["failed"]


@pytest.mark.parametrize(
    ("last", "said"),
    [
        (trial(outcome="maybe"), "trial 3: outcome"),
        (trial("a", "failed", retry=0), "trial 3.*trial 1"),
    ],
)
def test_extend_is_all_or_nothing(book, store, last, said):
    with pytest.raises(InputError, match=said):
        book.extend([trial("a", retry=0), trial("b"), last])
    assert not segments(store)
    assert not list((store / ".tmp").iterdir())


def test_threads_may_share_a_ledger(book):
    with ThreadPoolExecutor(4) as threads:
        ids = list(threads.map(lambda n: book.append(trial(run_id="1", retry=n % 20)), range(60)))
    assert count(book) == len(set(ids)) == 20
    assert len(book.verify().heads) == 1


def test_of_merged_twins_the_lowest_id_counts_and_retract_names_all(book, store):
    twins = [book.append(trial(**KEYED)), *merge_in(store, trial(**KEYED, duration_s=1))]
    merge_in(store, trial(**KEYED))
    assert (column(book, "SELECT id FROM trials"), problem_kinds(book)) == ([min(twins)], [])
    done = book.retract(max(twins), reason="outage")
    assert book.get(done.id)["records"] == sorted(twins)
    merge_in(store, trial(**KEYED, duration_s=2))
    assert count(book) == 0


def test_a_merged_conflict_counts_for_neither_side_until_one_is_retracted(book, store, caplog):
    ours = book.append(trial(**KEYED, params={"a": "1", "b": "2"}))
    assert count(book) == 1
    (theirs,) = merge_in(
        store, trial(outcome="failed", **KEYED, attempt=1, params={"b": "2", "a": "1"})
    )
    assert count(book) == 0
    assert "trials in conflict do not count (2 of them)" in caplog.text
    (problem,) = book.verify().problems
    assert problem.kind == "conflict"
    assert ours in problem.message
    assert theirs in problem.message
    book.retract(ours, reason="the other is right")
    assert (column(book, "SELECT id FROM trials"), problem_kinds(book)) == ([theirs], [])
