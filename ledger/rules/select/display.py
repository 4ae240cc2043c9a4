"""How a selection is shown."""

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Display, Interval, Table
from ledger.decisions.rule import Finding
from ledger.records.amounts import spell_amount
from ledger.stats.wording import figure


def display(decision: Decision) -> Display:
    figures = decision.figures
    columns = [
        Column("candidate", shrinks="middle"),
        Column("verdict"),
        Column(figures["metric"] or f"score/{figures['out_of']:g}", right=True),
        Column("passed", right=True),
        Column("median", right=True, optional=1, hide_empty=True),
        Column("peak memory", right=True, optional=2, hide_empty=True),
    ]
    ranking = [_candidate(each, figures["memory"]) for each in decision.findings]
    return Display(above=[Table(columns, ranking)], interval=_lead(decision))


def _candidate(finding: Finding, memory_field: str) -> list[str]:
    figures = finding.figures
    seconds, peak = figures["median_duration_s"], figures["peak_memory"]
    return [
        finding.subject,
        finding.verdict,
        figure(figures["score"]),
        f"{figures['passed']:,}/{figures['graded']:,}" if figures["graded"] else "-",
        "" if seconds is None else f"{figure(seconds)} s",
        "" if peak is None else spell_amount(memory_field, peak),
    ]


def _lead(decision: Decision) -> Interval | None:
    figures = decision.figures
    if figures.get("low") is None:
        return None
    arms = figures["runner_up"], figures["selected"]
    return Interval(*arms, figures["lead"], figures["low"], figures["high"])
