"""`compare`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.options import case_option, filters, ungradable_option
from ledger.cli.outputs import emit_with_outputs


@command("compare")
@click.argument("baseline")
@click.argument("challenger")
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
@click.option("--any-identity", is_flag=True, help="Also pair cases whose identity changed.")
@click.option("--outputs", is_flag=True, help="Also what both arms said, where a case moved.")
@dry_run_option
def compare_command(
    call: Invocation, baseline: str, challenger: str, outputs: bool, **options: Any
) -> int:
    """Is CHALLENGER better than BASELINE, case by case?

    Exits 0 for better or no_difference, 1 for worse, and 3 for insufficient.

    \b
    Example:
      ledger compare old-model new-model --metric scores.quality
      ledger compare 4f2a91c 88d03be --by commit_sha --metric duration_s
    """
    book = call.open()
    decision = book.compare(baseline, challenger, **options)
    if outputs:
        return emit_with_outputs(call.output, book, decision)
    return emit_decision(call.output, decision)
