"""How a gate's decision is shown."""

from collections import Counter

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Display, FindingList, Table
from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.records.spelling import short_id

_TIER_COLUMNS = [
    Column("tier", shrinks="end", hide_empty=True),
    Column("cases", right=True),
    Column("qualified", right=True),
    Column("more trials needed", right=True),
]


def display(decision: Decision) -> Display:
    tiers = [
        [
            tier["tier"] if tier["blocks"] else f"{tier['tier']} (does not block)",
            str(tier["cases"]),
            str(tier["qualified"]),
            str(tier["trials_needed"]),
        ]
        for tier in ([] if "rounds" in decision.figures else decision.figures["tiers"])
    ]
    return Display(
        subhead=_tally(decision),
        digest=[FindingList([each for each in decision.findings if _needs_attention(each)])],
        below=[Table(_TIER_COLUMNS, tiers)],
        quiet=("healthy", "insufficient"),
    )


def _tally(decision: Decision) -> str:
    runs = decision.question.get("runs", [])
    if len(runs) > 1:
        judged = f"{counted(len(runs), 'file')} imported together"
    else:
        judged = f"Run {short_id(runs[0])}" if runs else "The newest trial of each case"
    verdicts = Counter(each.verdict for each in decision.findings) + Counter(decision.omitted)
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
    if "leg" in decision.question:
        judged += f", leg {decision.question['leg']}"
    return f"{judged}: {counts}." if counts else ""


def _needs_attention(finding: Finding) -> bool:
    if finding.verdict == "insufficient":
        return "trials_needed" not in finding.figures or "ungraded" in finding.figures
    return finding.verdict != "healthy"
