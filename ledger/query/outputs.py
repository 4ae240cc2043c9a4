"""What a model was asked and what it said, behind a trial or the cases that a comparison moved."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ledger.errors import LedgerError
from ledger.query import lookup
from ledger.query.arms import Arms
from ledger.query.columns import field_sql
from ledger.query.engine import literal_rows
from ledger.query.metrics import Metric
from ledger.query.retractions import retracted_ids
from ledger.query.session import Row, Session
from ledger.query.texts import blob_text
from ledger.records.trial import TEXTS

_GONE = "[erased, or not in this store]"


def of_trial(session: Session, trial: lookup.Stored) -> Row:
    return _rows(session, [trial.record | {"id": trial.id}])[0]


def of_moves(
    session: Session, then: Session, arms: Arms, metric: Metric, moves: Mapping[str, str]
) -> list[Row]:
    """For each case, whose move is `improved` or `regressed`, a trial of each arm as of `then`.

    Of repeats it takes the better arm's best and the other's worst, which show the move.
    """
    value = field_sql(metric.name)[0] if metric.is_field else "(outcome = 'passed')::INTEGER"
    merit = f"{'-' if metric.lower_is_better else ''}{value}"
    improved = literal_rows(case for case, move in moves.items() if move == "improved")
    picked = then.rows(
        "SELECT case_id, arm, id, outcome, message, artifacts"
        f" FROM {arms.fresh()} WHERE case_id IN {literal_rows(moves)}"
        f" AND id NOT IN {literal_rows(retracted_ids(session))}"
        " QUALIFY row_number() OVER (PARTITION BY case_id, arm ORDER BY outcome = 'ungradable',"
        f" if((case_id IN {improved}) = (arm = 1), -1, 1) * {merit}, happened_at DESC, id) = 1"
    )
    places = {case: place for place, case in enumerate(moves)}
    picked.sort(key=lambda trial: (places[trial["case_id"]], trial["arm"]))
    rows = _rows(session, [trial | {"arm": arms.names[trial["arm"]]} for trial in picked])
    return [row | {"move": moves[row["case_id"]]} for row in rows]


def added_later(session: Session, trial_ids: Iterable[str]) -> dict[str, dict[str, str]]:
    """By trial, the blobs that `outputs` records gave it after it was stored."""
    citing = f"(record->>'trial') IN {literal_rows(trial_ids)}"
    return {
        record["trial"]: {name: entry.get("blob") for name, entry in record["files"].items()}
        for _, record in lookup.of_kind(session, "outputs", where=citing)
        if "files" in record
    }


def _rows(session: Session, trials: Sequence[Mapping[str, Any]]) -> list[Row]:
    later = added_later(session, (trial["id"] for trial in trials))
    rows = []
    for trial in trials:
        blobs = later.get(trial["id"], {}) | trial.get("artifacts", {})
        row = {name: trial.get(name) for name in ("case_id", "arm", "outcome", "message")}
        texts = {name: _text(session, blobs[name]) if name in blobs else None for name in TEXTS}
        rows.append({**row, "trial": trial["id"], **texts})
    return rows


def _text(session: Session, blob_id: str) -> str:
    try:
        return blob_text(session, blob_id)
    except LedgerError:
        return _GONE
