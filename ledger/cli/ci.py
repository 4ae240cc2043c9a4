"""`ci`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import emit_decision
from ledger.cli.execute import echoes
from ledger.cli.gate import main_option
from ledger.cli.importing import reading_options
from ledger.cli.options import run_fields, take_fields
from ledger.cli.termination import termination_as_interrupt


@command("ci", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--results",
    required=True,
    multiple=True,
    type=click.Path(readable=False),
    help="The file, folder or glob that the command writes.",
)
@click.option("--remote", help="Where the team keeps its history.  [default: the local store]")
@click.option(
    "--policy",
    type=click.Path(readable=False),
    metavar="FILE",
    help="A TOML file; none is needed. On a pull request it is read from the base.",
)
@click.option(
    "--rerun", metavar="TEMPLATE", help="How to run chosen cases, for a runner that is not known."
)
@click.option(
    "--rerun-timeout",
    type=float,
    metavar="SECONDS",
    help="How long all reruns may take.  [default: six times the first round, at least 600]",
)
@click.option(
    "--repeat-new", type=int, metavar="N", help="Run each new case N times; one that wavers blocks."
)
@main_option
@reading_options
@run_fields
def ci_command(
    call: Invocation, words: tuple[str, ...], branches: tuple[str, ...], **options: Any
) -> int:
    """Run the tests, and block only what this change broke.

    It fetches main's history, runs the command, imports its results, runs again what the gate
    asks for, writes the job summary, and pushes. Exits as `gate` does: with 0 for yes, 1 for no,
    and 3 for too little evidence. It needs no set-up.

    \b
    Example:
      ledger ci --remote s3://team-evidence/shop --results junit.xml -- pytest --junitxml junit.xml
    """
    output, errors = echoes(call)
    fields = take_fields(options)
    with termination_as_interrupt():
        decision = call.open(create=True).ci(
            words,
            fields=fields,
            branches=branches or None,
            on_stdout=output,
            on_stderr=errors,
            **options,
        )
    output.end_line()
    return emit_decision(call.output, decision)
