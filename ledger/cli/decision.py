"""Print any decision, and turn its verdict into an exit code."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

import attrs
import click

from ledger.cli.output import emit, plain_text
from ledger.cli.tables import print_text, short_id, short_time
from ledger.cli.terminal import end_progress
from ledger.errors import counted
from ledger.records.decision import present
from ledger.rules.registry import verdicts_of

if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.decisions.decision import Decision
    from ledger.decisions.rule import Finding

_MOST_LISTED = 20
_CITED_FIELDS = {
    "case_id": "",
    "model": "",
    "run_id": "run ",
    "retry": "retry ",
    "branch": "on ",
    "commit_sha": "at ",
    "violations": "violated ",
    "message": "",
    "reason": "",
}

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
    return verdicts_of(decision.rule, decision.rule_version).exit_code(decision.verdict)


def explain_decision(book: "Ledger", decision: "Decision") -> None:
    """A stored decision in full: every finding that it keeps, and the records behind each."""
    records = book.get_many({each for finding in decision.findings for each in finding.cites})
    end_progress()
    print_verdict(decision)
    about = f"Rule {decision.rule}, version {decision.rule_version}"
    print_text(f"{about}, under the policy {short_id(decision.policy)}.")
    print_figures(decision.question | decision.figures)
    print_findings(decision.findings, most=None, cited=lambda each: _in_words(records.get(each)))
    if decision.omitted:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in decision.omitted.items())
        print_text(f"\nCounted, but not kept in the record: {counts}.")
    print_provenance(decision)


def print_verdict(decision: "Decision") -> None:
    print_text(f"{decision.verdict.replace('_', ' ').upper()}: {decision.summary}", bold=True)


def print_figures(figures: Mapping[str, Any]) -> None:
    if figures:
        click.echo()
    for name, value in present(figures):
        rows = value if isinstance(value, list) and value and isinstance(value[0], dict) else []
        print_text(f"{name}: {'' if rows else _spelt(value)}")
        for row in rows:
            print_text(_spelt(row), indent=2)


def print_findings(
    findings: "list[Finding]",
    *,
    most: int | None = _MOST_LISTED,
    cited: Callable[[str], str] | None = None,
) -> None:
    """At `most` so many of each verdict. `cited` puts a cited record into words."""
    seen, listed = Counter[str](), []
    for finding in findings:
        seen[finding.verdict] += 1
        if most is None or seen[finding.verdict] <= most:
            listed.append(finding)
    # The cases of a dead shard share one reason, which is said once.
    for reason, group in groupby(listed, key=lambda each: each.reason):
        alike = list(group)
        click.echo()
        for finding in alike:
            print_text(f"{finding.verdict}  {finding.subject}".replace("\n", r"\n"), bold=True)
        print_text(reason.replace("\n", r"\n"), indent=2)
        if cited:
            for record_id in dict.fromkeys(each for finding in alike for each in finding.cites):
                print_text(f"{short_id(record_id)}  {cited(record_id)}", indent=4)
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


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_spelt(item)}" for name, item in present(value))
    if isinstance(value, list):
        return " ".join(map(_spelt, value))
    return f"{value:.4g}" if isinstance(value, float) else short_id(plain_text(value))


def _in_words(record: Mapping[str, Any] | None) -> str:
    if record is None:
        return "not in the store"
    is_trial = record["kind"] == "trial"
    words = [record.get("outcome" if is_trial else "kind")]
    for field, label in _CITED_FIELDS.items():
        if field in record:
            words.append(label + _spelt(record[field]).partition("\n")[0][:100])
    return "  ".join(map(str, words))
