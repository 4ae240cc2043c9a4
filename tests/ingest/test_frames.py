"""Trials to a DataFrame, and back."""

import numpy as np
import pandas as pd
import pytest

from ledger import InputError, Ledger

FULL = {
    "case_id": "a",
    "outcome": "failed",
    "params": {"t": 0.5},
    "run_id": "7",
    "retry": 1,
    "started_at": "2026-03-01T12:00:00.250000Z",
    "duration_s": 1.5,
    "scores": {"q": 0.25},
    "counts": {"tp": 2},
    "violations": ["loop", "write"],
}
FIELDS = "SELECT * EXCLUDE (id, received_at) FROM trials ORDER BY case_id"


def test_the_views_rows_are_duplicates_here_and_the_same_trials_elsewhere(book, tmp_path):
    ids = book.extend([FULL, {"case_id": "b", "outcome": "passed", "cached": True}])
    frame = book.sql("FROM trials ORDER BY case_id").df()
    book.export(tmp_path / "parquet")
    exported = pd.read_parquet(tmp_path / "parquet").sort_values("case_id")
    for given in (frame, frame.to_dict("records"), frame.set_index("case_id"), exported):
        assert book.extend(given) == ids
    with Ledger.open(tmp_path / "other", create=True) as other:
        other.extend(frame)
        assert other.sql(FIELDS).fetchall() == book.sql(FIELDS).fetchall()


def test_a_frame_made_by_hand(book):
    frame = pd.DataFrame(
        {
            "case_id": ["a", "b"],
            "outcome": pd.Categorical(["passed", "failed"]),
            "run_id": [41, None],
            "repetition": pd.array([2, None], "Int64"),
            "started_at": [pd.Timestamp("2026-03-01 13:00:00.000001999+01:00"), pd.NaT],
            "scores.quality": np.array([0.5, np.nan], np.float32),
        }
    )
    first, second = map(book.get, book.extend(frame))
    assert (first["run_id"], first["repetition"], first["scores"]) == ("41", 2, {"quality": 0.5})
    assert first["started_at"] == "2026-03-01T12:00:00.000001Z"
    assert second.keys() == {"kind", "v", "case_id", "outcome", "part"}
    with pytest.raises(InputError, match="trial 1: 'modle' is not a trial field"):
        book.extend(frame.assign(modle="m"))


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("started_at", pd.NaT, None),
        ("started_at", np.datetime64("2026-03-01T12:00:00", "ns"), "2026-03-01T12:00:00Z"),
        ("cached", np.True_, True),
        ("model", pd.NA, None),
        ("params", {"fast": np.False_, "t": np.float32(0.5)}, {"fast": "false", "t": "0.5"}),
    ],
)
def test_one_value_of_numpy_or_pandas(book, name, given, stored):
    assert (
        book.get(book.append({"case_id": "a", "outcome": "passed", name: given})).get(name)
        == stored
    )
