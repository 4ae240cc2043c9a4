"""Read what a comparison needs from the store."""

import re
from datetime import datetime
from typing import NamedTuple

from ledger.decisions.rule import Question
from ledger.query.for_rules import (
    F1_METRICS,
    FRESH,
    Arms,
    Evidence,
    Metric,
    Session,
    exact_sum,
    has,
    literal_rows,
    require,
)
from ledger.rules.compare.v1.cells import read_cells
from ledger.rules.compare.v1.pairing import PairedCase, Pairing, pair_up
from ledger.rules.compare.v1.policy import ComparePolicy
from ledger.rules.compare.v1.units import case_unit
from ledger.stats.paired import values

_MOST_CITING, _CITES_PER_ARM = 50, 5
_SAME = 1e-11


class Arm(NamedTuple):
    name: str
    trials: int = 0
    """First tries that were not skipped, paired or not."""
    ungradable: int = 0
    retries: int = 0
    skipped: int = 0
    cost_usd: float | None = None
    called: str | None = None
    """The name of a prompt, fixture or harness."""

    @property
    def title(self) -> str:
        """A commit or a record's id is shortened."""
        if self.called:
            return f"{self.called} ({self.name[:8]})"
        return self.name[:12] if re.fullmatch("[0-9a-f]{40,64}", self.name) else self.name

    def figures(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value or key != "called"}


class Move(NamedTuple):
    case: PairedCase
    baseline: float
    challenger: float


class Facts(NamedTuple):
    arms: list[Arm]
    metrics: list[Metric]
    """The metric that decides, then those shown beside it."""
    pairing: Pairing
    improved: list[Move]
    regressed: list[Move]
    """Both have the largest move first."""
    cites: dict[str, list[str]]
    """By case, for the largest moves."""


def gather(
    session: Session, policy: ComparePolicy, question: Question, at: datetime
) -> tuple[Evidence, Facts]:
    arms = arms_of(policy, question, at)
    arms.check(session)
    trials = arms.fresh()
    metrics = metrics_to_read(session, trials, policy)
    cells = read_cells(session, trials, policy.by, metrics, policy.ungradable, policy.cluster)
    pairing = pair_up(cells, metrics[0], any_identity=policy.any_identity)
    rose, fell = moves_of(pairing, metrics[0])
    improved, regressed = (fell, rose) if metrics[0].lower_is_better else (rose, fell)
    cites = cites_of(session, trials, improved[:_MOST_CITING] + regressed[:_MOST_CITING])
    called = question.get("called", {})
    totals = [arm._replace(called=called.get(arm.name)) for arm in arm_totals(session, arms)]
    facts = Facts(totals, metrics, pairing, improved, regressed, cites)
    return Evidence([arms.chosen()]), facts


def arms_of(policy: ComparePolicy, question: Question, at: datetime) -> Arms:
    return Arms(policy.selection(at), policy.by, [question["baseline"], question["challenger"]])


def metrics_to_read(session: Session, trials: str, policy: ComparePolicy) -> list[Metric]:
    deciding = Metric.parse(policy.metric, policy.direction)
    require(session, trials, [deciding, *map(Metric.parse, policy.also)])
    beside = ["pass_rate"]
    if deciding.k:
        beside += [f"pass@{deciding.k}", f"pass^{deciding.k}"]
    if has(session, trials, Metric.parse(F1_METRICS[0])):
        beside += F1_METRICS
    others = dict.fromkeys(name for name in beside + policy.also if name != deciding.name)
    return [deciding, *map(Metric.parse, others)]


def moves_of(pairing: Pairing, metric: Metric) -> tuple[list[Move], list[Move]]:
    """The cases whose value rose, and those whose value fell."""
    moves = [
        Move(case, *values([unit])) for case in pairing.cases if (unit := case_unit(case, metric))
    ]
    moves.sort(key=lambda move: -round(abs(move.challenger - move.baseline), 10))
    return (
        [move for move in moves if move.challenger - move.baseline > _SAME],
        [move for move in moves if move.baseline - move.challenger > _SAME],
    )


def cites_of(session: Session, trials: str, moves: list[Move]) -> dict[str, list[str]]:
    """Some trials of each arm, those that did not pass first."""
    found = session.tuples(
        f"SELECT series_id::VARCHAR, arm, arg_min(id, (outcome = 'passed', id), {_CITES_PER_ARM})"
        f" FROM {trials} WHERE case_id IN {literal_rows(move.case.case_id for move in moves)}"
        " GROUP BY ALL"
    )
    ids = {(series_id, arm): some for series_id, arm, some in found}
    return {
        case.case_id: [
            each for pair in case.pairs for cell in pair for each in ids[cell.series_id, cell.arm]
        ]
        for case, _, _ in moves
    }


def arm_totals(session: Session, arms: Arms) -> list[Arm]:
    found = session.tuples(
        f"SELECT arm, count(*) FILTER ({FRESH}),"
        f" count(*) FILTER ({FRESH} AND outcome = 'ungradable'),"
        " count(*) FILTER (retry > 0), count(*) FILTER (retry = 0 AND outcome = 'skipped'),"
        f" if(count(cost_usd) > 0, {exact_sum('cost_usd')}, NULL)"
        f" FROM {arms.numbered()} WHERE NOT cached GROUP BY arm"
    )
    totals = {row[0]: row[1:] for row in found}
    return [Arm(name, *totals.get(arm, ())) for arm, name in enumerate(arms.names)]
