"""`conform`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.options import map_option, take_fields
from ledger.cli.termination import termination_as_interrupt


@command("conform", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--opencode",
    metavar="PROGRAM",
    help="Check OpenCode: its name, its path, or the prefix that npm installed it in.",
)
@click.option(
    "--gate-tier",
    type=click.Choice(["P0", "P1"]),
    default="P0",
    show_default=True,
    help="The highest tier that decides the verdict.",
)
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="NAME",
    help="Play only these. The others are then not fulfilled.",
)
@click.option(
    "--timeout",
    type=float,
    default=90,
    show_default=True,
    metavar="SECONDS",
    help="The limit for each scenario.",
)
@click.option(
    "--isolation",
    type=click.Choice(["auto", "bubblewrap", "none"]),
    default="auto",
    show_default=True,
    help="How to confine the harness.",
)
@click.option(
    "--readable",
    multiple=True,
    type=click.Path(),
    help="A file or folder that the harness needs in the sandbox.",
)
@click.option(
    "--shell-tool",
    default="bash",
    show_default=True,
    metavar="NAME",
    help="The tool with which the command lets a model use a shell.",
)
@click.option("--cli-version", help="The harness's version.  [default: its own, or a digest]")
@map_option("--param", "params", "More of the subject; splits a series.", "NAME=TEXT")
@map_option("--label", "labels", "For filtering; never splits a series.", "NAME=TEXT")
@click.option("--run-id", help="The run, such as a CI build's number.")
@click.option("--here", is_flag=True, help="Record this checkout's commit and this CI run.")
@dry_run_option
@termination_as_interrupt()
def conform_command(call: Invocation, words: tuple[str, ...], **settings: Any) -> int:
    """Check that an agent harness reports what really happened.

    Drives it through nine scenarios against a scripted model, and holds its report against what
    the model's server and the tools saw. Exits 0 for fulfilled, and 1 for not fulfilled.

    \b
    Example:
      ledger conform --opencode opencode
      ledger conform --gate-tier P1 -- python3 agent.py
    """
    fields = {name: value for name, value in take_fields(settings).items() if value}
    decision = call.open(create=True).conform(words, fields=fields, **settings)
    return emit_decision(call.output, decision)
