"""`compare`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.grading import grader_option, tell_agreement_behind
from ledger.cli.options import case_option, filters, ungradable_option
from ledger.cli.output import emit
from ledger.cli.outputs import emit_with_outputs
from ledger.cli.tables import Column, print_table, print_text


@command("compare")
@click.argument("baseline", required=False)
@click.argument("challenger", required=False)
@click.option(
    "--by",
    metavar="FIELD",
    default="model",
    show_default=True,
    help="The field that BASELINE and CHALLENGER are values of: prompt, commit_sha, labels.NAME...",
)
@click.option(
    "--metric",
    metavar="METRIC",
    default="pass_rate",
    show_default=True,
    help="What decides: pass@K, pass^K, micro_f1, macro_f1, weighted_f1, scores.NAME...",
)
@click.option(
    "--direction",
    type=click.Choice(["higher", "lower"]),
    help="Which is better.  [default: lower for time, cost and usage, else higher]",
)
@click.option("--also", metavar="METRIC", multiple=True, help="Show this metric beside it.")
@click.option("--cluster", metavar="FIELD", help="Cases that share this field count as one.")
@case_option
@filters
@ungradable_option
@click.option("--alpha", type=float, help="The chance of a false better or worse.  [default: 0.05]")
@click.option(
    "--margin",
    type=float,
    help="What no_difference must rule out.  [default: 0.25; for a field, 25% of its mean]",
)
@click.option(
    "--no-worse-than",
    type=float,
    metavar="D",
    help="Ask instead whether CHALLENGER is at most D worse, in the metric's unit.",
)
@click.option(
    "--plan",
    type=float,
    metavar="CHANGE",
    help="Say how many cases and repeats would show this change. The arms are optional.",
)
@click.option("--any-identity", is_flag=True, help="Also pair cases whose identity changed.")
@click.option("--outputs", is_flag=True, help="Also what both arms said, where a case moved.")
@grader_option
@dry_run_option
def compare_command(
    call: Invocation,
    baseline: str | None,
    challenger: str | None,
    plan: float | None,
    outputs: bool,
    dry_run: bool,
    **options: Any,
) -> int:
    """Is CHALLENGER better than BASELINE, case by case?

    Exits 0 for better, no_difference or no_worse, 1 for worse, and 3 for insufficient.

    \b
    Example:
      ledger compare old-model new-model --metric scores.quality
      ledger compare 4f2a91c 88d03be --by commit_sha --metric duration_s
      ledger compare main my-branch --by branch --no-worse-than 0.05
      ledger compare old-model --plan 0.05
    """
    book = call.open()
    if plan is not None:
        rows = book.compare_plan(plan, *filter(None, (baseline, challenger)), **options)
        emit(call.output, rows, lambda: _print_plan(rows, plan, options["metric"]))
        return 0
    if baseline is None or challenger is None:
        raise click.UsageError("name both BASELINE and CHALLENGER")
    decision = book.compare(baseline, challenger, dry_run=dry_run, **options)
    if outputs:
        code = emit_with_outputs(call.output, book, decision)
    else:
        code = emit_decision(call.output, decision)
    tell_agreement_behind(call.output, book, decision)
    return code


def _print_plan(rows: list[dict[str, Any]], change: float, metric: str) -> None:
    print_text(f"Any of these shows a true change of {change:g} in {metric} four times in five:\n")
    print_table(rows, [Column(name, right=True) for name in ("repeats", "cases", "trials")])
    print_text(f"\nThis rests on {rows[0]['basis']}.")
