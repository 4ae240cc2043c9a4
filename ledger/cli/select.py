"""`select`."""

from typing import TYPE_CHECKING

import click

from ledger.cli.decision import dry_run_option, emit_decision, print_findings
from ledger.cli.options import Call, command
from ledger.cli.tables import Column, Row, print_table

if TYPE_CHECKING:
    from ledger.decisions.decision import Decision


@command("select")
@click.option("--policy", type=click.Path(), required=True, help="The rules, as a TOML file.")
@click.option(
    "--ungradable",
    type=click.Choice(["exclude", "fail"]),
    help="Leave ungradable trials out, or count them as failures.  [default: the policy's]",
)
@dry_run_option
def select_command(call: Call, policy: str, ungradable: str | None, dry_run: bool) -> int:
    """Pick a model or a cascade.

    Exits 0 for selected, 1 if no candidate is eligible, and 3 for insufficient.

    \b
    Example:
      ledger select --policy select.toml

    \b
    where select.toml holds at least:
      rule = "select"
      by = "model"
      metric = "scores.quality"
    """
    decision = call.open().select(policy, ungradable=ungradable, dry_run=dry_run)
    return emit_decision(call.output, decision, lambda: _print_ranking(decision))


def _print_ranking(decision: "Decision") -> None:
    from ledger.records.amounts import spell_amount
    from ledger.stats.wording import figure

    def memory(row: Row) -> str:
        peak = row["peak_memory"]
        return "" if peak is None else spell_amount(decision.figures["memory"], peak)

    def median(row: Row) -> str:
        seconds = row["median_duration_s"]
        return "" if seconds is None else f"{figure(seconds)} s"

    rows = [
        {"candidate": each.subject, "verdict": each.verdict, **each.figures}
        for each in decision.findings
    ]
    title = decision.figures["metric"] or f"score/{decision.figures['out_of']:g}"
    columns = [
        Column("candidate", shrinks="middle"),
        Column("verdict"),
        Column(title, lambda row: figure(row["score"]), right=True),
        Column("passed", _passes, right=True),
        Column("median", median, right=True, optional=1, hide_empty=True),
        Column("peak memory", memory, right=True, optional=2, hide_empty=True),
    ]
    if rows:
        click.echo()
        print_table(rows, columns)
    print_findings(decision.findings)


def _passes(row: Row) -> str:
    return f"{row['passed']:,}/{row['graded']:,}" if row["graded"] else "-"
