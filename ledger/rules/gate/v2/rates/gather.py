"""Read the judged run and the main branch's history."""

from collections import defaultdict
from datetime import datetime

import attrs

from ledger.decisions.rule import Question
from ledger.query.for_rules import Evidence, Selection, Session, literal
from ledger.rules.gate.v1 import absences
from ledger.rules.gate.v1 import gather as v1
from ledger.rules.gate.v1.entries import hand_entries
from ledger.rules.gate.v1.facts import Case, History
from ledger.rules.gate.v1.health import assess
from ledger.rules.gate.v2.baseline.summarise import conflicts_in
from ledger.rules.gate.v2.by_hand import covering
from ledger.rules.gate.v2.policy import GatePolicy
from ledger.rules.gate.v2.rates import carrying, timeline
from ledger.rules.gate.v2.rates.facts import Facts
from ledger.rules.gate.v2.rates.queries import Queries
from ledger.rules.gate.v2.trials import LEG, run_selection


def gather(
    session: Session, policy: GatePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    main, run = _main_selection(session, policy, at), run_selection(policy, question, at)
    queries, has_id = _queries(session, policy, main, run, at), "runs" in question
    entries = hand_entries(session)
    case_ids = _case_ids(session) if entries else []
    by_hand = covering(entries, case_ids)
    carried, carriers = carrying.carried(session, policy.name)

    watched = {case.id for case in carried} | by_hand.keys()
    covered = [attrs.evolve(entry, case_id=case_id) for case_id, entry in by_hand.items()]
    attempts, whole = queries.attempts(has_id=has_id), queries.history(watched, covered)
    recent = []
    if has_id and policy.expect_runs and absences.are_possible(attempts, whole):
        own_leg = f"{LEG} = {literal(question['leg'])}" if "leg" in question else "true"
        recent = queries.on_main_where(own_leg).recent_runs(attempts, whole)
    history = calm = absences.without_mended(attempts, whole, recent)
    # Outages matter only to a case that is listed, or might be.
    calm_queries = queries.without_outages() if watched or _flaky(policy, history) else queries
    if calm_queries is not queries:
        calm = calm_queries.history(watched, covered)

    listable = {case.id for case in (*carried, *_flaky(policy, calm))}
    run_conflicts = _conflicts(session, run)
    expected = [] if policy.partial else recent
    missing = absences.missing(attempts, whole, expected)
    facts = Facts(
        run=attempts,
        history=history,
        missing={case: each for case, each in missing.items() if case.id not in run_conflicts},
        newly_skipped=absences.newly_skipped(attempts, expected),
        by_hand=by_hand,
        carried=carried,
        calm={each.id: each for series in calm.values() for each in series},
        sightings=calm_queries.sightings(listable, has_id=has_id) if listable else {},
        signatures=queries.signatures(has_id=has_id) if listable else {},
        run_conflicts=run_conflicts,
        main_conflicts=_conflicts(session, main),
        entries=list(entries.values()),
        case_ids=case_ids,
    )
    return Evidence([main, run], [each.id for each in entries.values()], carriers), facts


def _main_selection(session: Session, policy: GatePolicy, at: datetime) -> Selection:
    """Until some trial names the main branch, those that name no branch stand in for it."""
    if set("".join(policy.branches)).isdisjoint("*?"):
        return v1.main_selection(session, policy, at)
    named = attrs.evolve(policy.selection(at), branches=sorted(policy.branches))
    has_trials = session.tuples(f"SELECT 1 FROM {Evidence([named]).trials_sql(session)} LIMIT 1")
    return named if has_trials else attrs.evolve(named, branches=sorted({*policy.branches, ""}))


def _queries(
    session: Session, policy: GatePolicy, main: Selection, run: Selection, at: datetime
) -> Queries:
    pieces = timeline.pieces(session, Evidence([main, run]).trials_sql(session), by_end=False)
    moves = timeline.corrections(timeline.placed(session, pieces, at))
    main_trials, run_trials = (
        timeline.corrected(Evidence([each]).trials_sql(session), moves) for each in (main, run)
    )
    return Queries(session, policy, main_trials, run_trials)


def _case_ids(session: Session) -> list[str]:
    """Beyond the policy's trials too: an entry may be meant for another suite's gate."""
    return session.column(f"SELECT DISTINCT case_id FROM {Selection().sql(session)} ORDER BY 1")


def _flaky(policy: GatePolicy, history: History) -> list[Case]:
    return [case for case, series in history.items() if assess(policy, series[-1]).flaky]


def _conflicts(session: Session, selection: Selection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for cases in conflicts_in(session, selection).values():
        for case_id, trial_ids in cases.items():
            found[case_id] += trial_ids
    return dict(found)
