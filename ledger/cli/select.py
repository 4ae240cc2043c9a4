"""`select`."""

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision


@command("select")
@click.option("--policy", type=click.Path(), required=True, help="The rules, as a TOML file.")
@click.option(
    "--ungradable",
    type=click.Choice(["exclude", "fail"]),
    help="Leave ungradable trials out, or count them as failures.  [default: the policy's]",
)
@dry_run_option
def select_command(call: Invocation, policy: str, ungradable: str | None, dry_run: bool) -> int:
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
    return emit_decision(call.output, decision)
