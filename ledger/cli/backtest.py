"""`backtest`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from ledger.cli.command import Invocation, command
from ledger.cli.identity import open_if_any
from ledger.cli.options import (
    SCHEME_HELP,
    count_option,
    filters,
    pool_option,
    project_options,
    ungradable_option,
)
from ledger.cli.output import emit
from ledger.cli.rekey import print_missing
from ledger.cli.tables import Column, Row, print_remainder, print_table, print_text, terminal_width
from ledger.errors import counted
from ledger.records.spelling import percent, subject

_PERIODIC = ("ref", "weeks", "now", "every", "window")
_RECORDED = ("where", "model", "branch", "since", "pool", "ungradable")
_BLOCKS = " ▁▂▃▄▅▆▇█"
_AXIS = ("100% ┤", "     │", "  0% ┤")
_WIDEST_CHART = 120
_MOST_CAUSES, _MOST_SHIFTS = 5, 20
_count_option = partial(count_option, most=10**6)


@command("backtest")
@click.option(
    "--scheme",
    "schemes",
    multiple=True,
    help=f"{SCHEME_HELP} Repeat it to compare.  [default: those shipped for the registry's kind]",
)
@project_options
@_count_option("--min-trials", 10, "How many trials a series needs to qualify.")
@click.option("--ref", default="HEAD", show_default=True, help="The branch to follow.")
@_count_option("--weeks", 30, "How far to look back.")
@click.option("--now", metavar="TIME", help="Look back from this time.")
@_count_option("--every", 7, "Days from one run to the next.")
@_count_option("--window", 10, "How many runs' trials are kept.")
@click.option("--recorded", is_flag=True, help="Use the stored trials; takes the options below.")
@filters
@pool_option
@ungradable_option
def backtest_command(call: Invocation, recorded: bool, **options: Any) -> None:
    """Compare identity schemes: how many cases would have enough trials to be judged?

    By default over the weekly revisions of a branch, as if each had been run. With --recorded,
    over the stored trials, where it also shows what each scheme pools or resets wrongly.

    \b
    Examples:
      ledger backtest --registry cases.toml --scheme owned --scheme inputs
      ledger backtest --recorded --branch main
    """
    context = click.get_current_context()
    for name in _PERIODIC if recorded else _RECORDED:
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} {'is not for' if recorded else 'needs'} --recorded")
        options.pop(name, None)
    if recorded:
        found, table = call.open().backtest_recorded(**options), _print_recorded
    else:
        found, table = open_if_any(call).backtest(**options), _print_periodic
    emit(call.output, found, lambda: table(found), rows=found["schemes"])


def chart(shares: list[float], room: int) -> Iterator[str]:
    """Bars from 0 to 100%, oldest first. Where they do not fit, evenly spaced ones are drawn."""
    room = max(2, room - len(_AXIS[0]))
    if len(shares) > room:
        shares = [shares[column * (len(shares) - 1) // (room - 1)] for column in range(room)]
    width, steps = min(2, room // len(shares)), len(_BLOCKS) - 1
    # A share above zero always shows.
    heights = [max(round(share * steps * len(_AXIS)), 1) if share else 0 for share in shares]
    for level, label in zip(reversed(range(len(_AXIS))), _AXIS, strict=True):
        bars = (_BLOCKS[min(max(height - level * steps, 0), steps)] * width for height in heights)
        yield (label + "".join(bars)).rstrip()


def _print_periodic(found: dict[str, Any]) -> None:
    if not found["revisions"]:
        print_text("This clone has no revision that is old enough.")
        return
    span = f"{found['cutoffs'][0][:10]} to {found['cutoffs'][-1][:10]}"
    print_text(
        f"{counted(len(found['revisions']), 'revision')}, {span}."
        f" The harness changed {counted(found['harness_changes'], 'time')}.\n"
    )
    print_table(
        found["schemes"],
        [
            Column("scheme", shrinks="end"),
            Column("qualifying", lambda row: f"{row['qualifying']}/{row['present']}", right=True),
            Column("share, last 8", lambda row: percent(row["mean_share"]), right=True),
            Column("median changes", "median_changes", right=True),
            Column("median resets", "median_resets", right=True, optional=1),
        ],
    )
    for row in found["schemes"]:
        print_text("")
        print_text(f"{row['scheme']}: share of cases that qualify, {span}", bold=True)
        click.echo("\n".join(chart(row["shares"], min(terminal_width(), _WIDEST_CHART))))
        if row["causes"]:
            columns = [
                Column("resets", right=True),
                Column("qualifying without", "qualifying_without", right=True),
                Column("file", shrinks="middle"),
            ]
            print_table(row["causes"][:_MOST_CAUSES], columns)
    print_text(
        "\nThese counts favour a scheme that never resets; --recorded shows what that hides."
    )


def _print_recorded(found: dict[str, Any]) -> None:
    print_text(
        f"{counted(found['trials'], 'trial')}, {counted(len(found['revisions']), 'revision')},"
        f" {counted(found['blocking'], 'blocking case')}.\n"
    )
    stamped = {"scheme": "(as stamped)", "qualifying": found["as_stamped"]}
    rows = [stamped | found["stamped_costs"], *found["schemes"]]
    print_table(
        rows,
        [
            Column("scheme", shrinks="end"),
            Column(
                "qualifying", lambda row: f"{row['qualifying']}/{found['blocking']}", right=True
            ),
            Column("series", right=True, optional=1),
            Column("shifts", lambda row: len(row["shifts"]), right=True),
            Column("resets", right=True),
            Column("quiet resets", "quiet_resets", right=True),
        ],
    )
    print_text(
        "\nA shift is a series whose pass rate moved although its identity did not."
        "\nA quiet reset is one across which the trials show no change."
    )
    if shifts := [{"scheme": row["scheme"], **shift} for row in rows for shift in row["shifts"]]:
        print_text("")
        _print_shifts(shifts)
    print_missing(found["missing"])


def _print_shifts(shifts: Sequence[Row]) -> None:
    print_table(
        shifts[:_MOST_SHIFTS],
        [
            Column("scheme", shrinks="end"),
            Column("case", "case_id", shrinks="middle"),
            Column("subject", subject, shrinks="middle", optional=1, hide_empty=True),
            Column("shifts at", lambda row: row["commit_sha"][:10]),
            Column("before", lambda row: f"{row['passed_before']}/{row['graded_before']}"),
            Column("after", lambda row: f"{row['passed_after']}/{row['graded_after']}"),
        ],
    )
    print_remainder(shifts, _MOST_SHIFTS)
