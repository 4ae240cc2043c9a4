"""Print any decision, and turn its verdict into an exit code."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import click

from ledger.cli.output import emit, plain_text
from ledger.cli.tables import print_text, short_id, short_time
from ledger.errors import counted

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision
    from ledger.decisions.rule import Finding

EXIT_CODES = {
    **dict.fromkeys(("pass", "better", "no_difference", "selected", "promote", "fulfilled"), 0),
    **dict.fromkeys(("fail", "worse", "none", "reject", "invalid", "not_fulfilled"), 1),
    "insufficient": 3,
}
_MOST_LISTED = 20

dry_run_option = click.option("--dry-run", is_flag=True, help="Answer, but store nothing.")


def emit_decision(output: str, decision: "Decision", body: Callable[[], None] | None = None) -> int:
    """Print a decision, and give its exit code. In a table, `body` stands for the findings."""

    def table() -> None:
        print_verdict(decision)
        if body:
            body()
        else:
            print_figures(decision.figures)
            print_findings(decision.findings)
        print_provenance(decision)

    # A decision without findings still has a row.
    whole = {
        "subject": "",
        "verdict": decision.verdict,
        "reason": decision.summary,
        "figures": decision.figures,
        "cites": [],
    }
    rows = [*map(attrs.asdict, decision.findings)] or [whole]
    about = {"decision": decision.id, "decision_verdict": decision.verdict}
    emit(output, decision, table, rows=(row | about for row in rows))
    return EXIT_CODES[decision.verdict]


def print_verdict(decision: "Decision") -> None:
    print_text(f"{decision.verdict.replace('_', ' ').upper()}: {decision.summary}", bold=True)


def print_figures(figures: Mapping[str, Any]) -> None:
    if figures:
        click.echo()
    for name, value in figures.items():
        print_text(f"{name}: {plain_text(value)}")


def print_findings(
    findings: "list[Finding]",
    *,
    most: int | None = _MOST_LISTED,
    cited: Callable[[str], str] | None = None,
) -> None:
    """At `most` so many of each verdict. `cited` puts a cited record into words."""
    seen = Counter[str]()
    for finding in findings:
        seen[finding.verdict] += 1
        if most is None or seen[finding.verdict] <= most:
            click.echo()
            print_text(f"{finding.verdict}  {finding.subject}".replace("\n", r"\n"), bold=True)
            print_text(finding.reason.replace("\n", r"\n"), indent=2)
            for record_id in finding.cites if cited else ():
                print_text(f"{short_id(record_id)}  {cited and cited(record_id)}", indent=4)
    if most and (more := [f"{n - most:,} {verdict}" for verdict, n in seen.items() if n > most]):
        print_text(f"\nNot listed: {', '.join(more)}; --format json or csv has all.")


def print_provenance(decision: "Decision") -> None:
    click.echo()
    for caveat in decision.caveats:
        print_text(f"Note: {caveat}")
    for reason in decision.stale:
        print_text(f"Stale: {reason}", bold=True)
    rests = f"rests on {counted(decision.evidence['count'], 'record')}"
    if decision.stored:
        when = short_time(decision.decided_at)
        print_text(f"Decision {short_id(decision.id)} of {when} UTC {rests}.")
    else:
        print_text(f"A dry run: this decision {rests}, and was not stored.")
