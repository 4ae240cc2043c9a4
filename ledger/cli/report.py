"""`report`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import (
    case_option,
    cluster_option,
    filters,
    limit_option,
    min_trials_option,
    project_options,
    series_options,
    ungradable_option,
)
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted

_OF_BACKTEST = ("schemes", "registry", "repo", "weeks", "now")


@command("report")
@click.option(
    "--output",
    "-o",
    "file",
    type=click.Path(dir_okay=False),
    default="ledger-report.html",
    show_default=True,
    help="The page to write.",
)
@click.option("--title", help="The page's heading.")
@click.option("--by", metavar="FIELD", help="What the leaderboard ranks.  [default: model]")
@cluster_option
@case_option
@filters
@min_trials_option
@ungradable_option
@series_options
@limit_option(20, "decisions")
@click.option(
    "--backtest/--no-backtest",
    default=None,
    help="Chart identity schemes; takes the options below.  [default: if trials have identities]",
)
@click.option("--backtest-scheme", "schemes", multiple=True, metavar="NAME", help="Chart this one.")
@project_options
@click.option("--weeks", type=click.IntRange(1, 10**6), metavar="N", help="How far to look back.")
@click.option("--now", metavar="TIME", help="Look back from this time.")
def report_command(call: Invocation, file: str, backtest: bool | None, **options: Any) -> None:
    """Write one HTML page: what needs attention, rates, timelines, comparisons and decisions.

    The page needs no server and no network, so it can be kept as a CI artifact.

    \b
    Example:
      ledger report --output report.html --branch main
    """
    settings = {name: value for name in _OF_BACKTEST if (value := options.pop(name))}
    if settings and backtest is False:
        raise click.UsageError("--no-backtest leaves no use for the backtest's options")
    done = call.open().report(file, backtest=settings or backtest, **options)
    counts = ", ".join(counted(done[f"{noun}s"], noun) for noun in ("case", "trial", "decision"))
    emit(call.output, done, lambda: print_text(f"Wrote {done['output']}: {counts}."))
