"""`export`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import case_option, filters
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted


@command("export")
@click.option("--output", "-o", "path", type=click.Path(), required=True, help="Where to write.")
@click.option(
    "--as",
    "form",
    type=click.Choice(["parquet", "jsonl", "csv"]),
    help="What to write.  [default: the output's ending, else a folder of Parquet]",
)
@case_option
@filters
@click.option("--decision", metavar="ID", help="Write this decision and its evidence instead.")
def export_command(call: Invocation, path: str, decision: str | None, **options: Any) -> None:
    """Write the trials that count for other tools, or one decision with its evidence.

    Parquet is a folder with a part for each month. JSON Lines imports back with the same ids.
    `ledger verify --bundle` replays an exported decision on a machine that has nothing else.

    \b
    Example:
      ledger export --output trials/
      ledger export --decision 5d41402a --output decision.jsonl
    """
    if decision is None:
        done = call.open().export(path, **options)
        lines = [f"Wrote {counted(done['trials'], 'trial')} to {path}."]
    elif any(options.values()):
        raise click.UsageError("a decision has its own evidence; leave out --as and the filters")
    else:
        done = call.open().export_decision(decision, path)
        lines = [f"Wrote {path}; `ledger verify --bundle` replays it."]
        lines += [f"It cannot prove {each}." for each in done["unproven"]]
    emit(call.output, done, lambda: print_text("\n".join(lines)))
