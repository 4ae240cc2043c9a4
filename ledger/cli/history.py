"""`history`."""

from itertools import groupby
from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import filters, limit_option, series_options
from ledger.cli.output import emit
from ledger.cli.series_cells import LEGEND, RATE_COLUMNS, paint_strip, paint_word, strip
from ledger.cli.tables import Column, Row, print_table, print_text
from ledger.records.spelling import printable, short_id, short_time, subject

_MOST_FAILURES = 15
_MOST_TEXT_LINES = 40


@command("history")
@click.argument("case")
@filters
@series_options
@limit_option(30, "trials")
def history_command(call: Invocation, case: str, **options: Any) -> None:
    """One case over time: its series, its newest trials, and its failures by message.

    CASE is a case's id, pytest's node id, or any part or glob that fits only one.

    \b
    Example:
      ledger history test_checkout --branch main
    """
    found = call.open().history(case, **options)
    emit(call.output, found, lambda: _print_history(found), rows=found["trials"])


def _print_history(found: dict[str, Any]) -> None:
    print_text(found["case_id"].replace("\n", r"\n"), bold=True)
    if not found["trials"]:
        print_text("No trial matches.")
        return
    numbers = {row["series_id"]: number for number, row in enumerate(found["series"], 1)}
    number = Column("series", lambda row: numbers[row["series_id"]], right=True)
    print_text("")
    print_table(
        found["series"],
        [
            number,
            Column("from", lambda row: row["first_at"][:10]),
            Column("changed", _changed, shrinks="end", hide_empty=True),
            Column("subject", subject, shrinks="middle", hide_empty=True),
            Column("status", paint=paint_word),
            *RATE_COLUMNS,
        ],
    )
    print_text("")
    main_first = sorted(found["trials"], key=lambda trial: not trial["on_main"])
    _print_runs(main_first, [number] if len(numbers) > 1 else [])
    if found["failures"]:
        print_text("")
        _print_failures(found["failures"])
        _print_newest(max(found["failures"], key=lambda row: row["last_at"].rstrip("Z")))


def _changed(series: Row) -> str:
    return ", ".join(name.removeprefix("series_") for name in series["changed"])


def _print_runs(trials: list[Row], series_column: list[Column]) -> None:
    runs = []
    same_run = ("run_id", "attempt", "commit_sha", "branch", "series_id")
    for _, together in groupby(trials, lambda trial: [trial[name] for name in same_run]):
        members = list(together)
        letters = "".join("C" if each["cached"] else each["outcome"][0].upper() for each in members)
        runs.append({**members[0], "outcomes": strip(letters)})
    print_table(
        runs,
        [
            Column("when (UTC)", lambda run: short_time(run["at"])),
            *series_column,
            Column("run", lambda run: short_id(run["run_id"]), shrinks="end", hide_empty=True),
            Column("commit", lambda run: (run["commit_sha"] or "")[:10], hide_empty=True),
            Column("branch", shrinks="middle", optional=1, hide_empty=True),
            Column("outcomes", shrinks="middle", paint=paint_strip),
        ],
    )
    print_text(LEGEND)


def _print_failures(failures: list[Row]) -> None:
    print_table(
        failures[:_MOST_FAILURES],
        [
            Column("times", "count", right=True),
            Column("outcome", paint=paint_word),
            Column("last", lambda row: row["last_at"][:10], optional=1),
            Column("trial", lambda row: short_id(row["latest_id"])),
            Column("message", lambda row: (row["message"] or "").partition("\n")[0], shrinks="end"),
        ],
    )
    if len(failures) > _MOST_FAILURES:
        print_text(f"and {len(failures) - _MOST_FAILURES:,} rarer ones, which --format json lists")


def _print_newest(failure: Row) -> None:
    """The newest failure's job, and the end of its text. Neither is wrapped."""
    if failure["job_url"]:
        click.echo(f"\nThe newest failure's job: {printable(failure['job_url'])}")
    if failure["text"]:
        lines = failure["text"].expandtabs(4).split("\n")
        blob = short_id(failure["text_blob"])
        click.echo(
            f"\nThe newest failure's text, which `ledger show {blob} --restore FILE` writes out:"
        )
        if earlier := lines[:-_MOST_TEXT_LINES]:
            click.echo(f"  [{len(earlier):,} earlier lines]")
        for line in lines[-_MOST_TEXT_LINES:]:
            click.echo(f"  {printable(line)}".rstrip())
