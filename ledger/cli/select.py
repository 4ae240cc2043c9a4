"""`select`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.grading import grader_option, tell_agreement_behind
from ledger.cli.options import case_option, filters


@command("select")
@click.option("--policy", type=click.Path(), help="The rules, as a TOML file. Options win over it.")
@click.option(
    "--by",
    metavar="FIELD",
    help="The field whose values are the candidates: prompt, labels.NAME...  [default: model]",
)
@click.option("--metric", metavar="METRIC", help="What to rank by.  [default: pass_rate]")
@click.option(
    "--direction",
    type=click.Choice(["higher", "lower"]),
    help="Which is better.  [default: lower for time, cost and usage, else higher]",
)
@click.option(
    "--missing",
    type=click.Choice(["fail", "exclude"]),
    help="A case that a candidate lacks is its failure, or is left out for all.",
)
@case_option
@filters
@click.option(
    "--ungradable",
    type=click.Choice(["exclude", "fail"]),
    help="Leave ungradable trials out, or count them as failures.  [default: the policy's]",
)
@grader_option
@dry_run_option
def select_command(call: Invocation, policy: str | None, **options: Any) -> int:
    """Pick a model or a cascade.

    Exits 0 for selected, 1 if no candidate is eligible, and 3 for insufficient.

    \b
    Example:
      ledger select --by model --missing fail --where labels.language=go
      ledger select --policy select.toml
    """
    book = call.open()
    decision = book.select(policy, **options)
    code = emit_decision(call.output, decision)
    tell_agreement_behind(call.output, book, decision)
    return code
