"""All that a rule version may use of `query`.

Stored decisions replay through these, so what they answer never changes. Keep the list short.
"""

from ledger.query.amendments import widened
from ledger.query.arms import FRESH, Arms, distinct, grouping_field
from ledger.query.baselines import (
    baseline_records,
    batches_retracting,
    blob_bytes,
    places_of_kinds,
    places_retracted_in,
    refused_runs,
)
from ledger.query.batchwise import batchwise
from ledger.query.columns import field_sql, listed
from ledger.query.decisions import newest_decisions, unfollowed_decisions
from ledger.query.engine import literal, literal_rows, statement
from ledger.query.evidence import Evidence, as_recorded
from ledger.query.gaps import IN_CONFLICT, explained_absences
from ledger.query.lookup import Stored, of_kind
from ledger.query.metrics import F1_METRICS, Metric, Tally, exact_sum, has, require, tallying
from ledger.query.rekeying import present_names
from ledger.query.selection import Selection, glob_matcher, glob_sql
from ledger.query.session import Session

__all__ = [
    "F1_METRICS",
    "FRESH",
    "IN_CONFLICT",
    "Arms",
    "Evidence",
    "Metric",
    "Selection",
    "Session",
    "Stored",
    "Tally",
    "as_recorded",
    "baseline_records",
    "batches_retracting",
    "batchwise",
    "blob_bytes",
    "distinct",
    "exact_sum",
    "explained_absences",
    "field_sql",
    "glob_matcher",
    "glob_sql",
    "grouping_field",
    "has",
    "listed",
    "literal",
    "literal_rows",
    "newest_decisions",
    "of_kind",
    "places_of_kinds",
    "places_retracted_in",
    "present_names",
    "refused_runs",
    "require",
    "statement",
    "tallying",
    "unfollowed_decisions",
    "widened",
]
