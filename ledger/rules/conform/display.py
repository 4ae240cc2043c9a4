"""How the check of a harness is shown."""

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Display, FindingList, Paragraph, Table
from ledger.decisions.rule import Finding
from ledger.records.spelling import short_id

_COLUMNS = [
    Column("scenario"),
    Column("tier"),
    Column("verdict"),
    Column("checks", right=True),
    Column("trial", optional=1),
]


def display(decision: Decision) -> Display:
    return Display(
        above=[Table(_COLUMNS, [_scenario(each) for each in decision.findings])],
        digest=[FindingList([each for each in decision.findings if each.verdict != "fulfilled"])],
        below=[Paragraph([f"Isolation: {', '.join(decision.figures['isolation'])}."])],
        quiet=("fulfilled",),
    )


def _scenario(finding: Finding) -> list[str]:
    checks = finding.figures["checks"]
    passed = checks - len(finding.figures["failed_checks"])
    return [
        finding.subject,
        finding.figures["tier"],
        finding.verdict,
        f"{passed}/{checks}" if finding.cites else "",
        " ".join(map(short_id, finding.cites)),
    ]
