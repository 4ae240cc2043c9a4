"""A conflict costs only its own case."""

from collections.abc import Sequence

from ledger.decisions.rule import Finding


def conflict_finding(case_id: str, trial_ids: Sequence[str], *, is_in_run: bool) -> Finding:
    where = "This run has" if is_in_run else "Not yours. Main has"
    sides = " and ".join(each[:12] for each in trial_ids[:2])
    reason = (
        f"{where} two results for one trial of it, {sides}, so neither counts. Take back the wrong "
        f"one, as in `ledger retract {trial_ids[0][:12]} --reason conflict`."
    )
    return Finding(case_id, "conflict", reason, {"blocks": is_in_run}, trial_ids)
