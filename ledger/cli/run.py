"""`run`."""

from collections import Counter
from statistics import median
from typing import Any

import click

import ledger
from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import Column, Row, print_table, print_text
from ledger.cli.terminal import note
from ledger.cli.termination import termination_as_interrupt
from ledger.errors import counted

_GRADED = ("passed", "failed")
_PLAN = [
    Column("candidate", shrinks="middle"),
    Column("case", "case_id", shrinks="middle"),
    Column("repetition", right=True),
    Column("state"),
]
_SUMMARY = [
    Column("candidate", shrinks="middle"),
    *(Column(name, right=True) for name in ("passed", "failed", "ungradable")),
    Column("pending", lambda row: row["pending"] or "", right=True, hide_empty=True),
    Column("median time", right=True, optional=1),
    Column("violations", shrinks="end", hide_empty=True),
]
_SOLUTIONS = [
    Column("case", "case_id", shrinks="middle"),
    Column("solution"),
    Column("outcome"),
    Column("as it should", lambda row: "yes" if row["ok"] else "NO"),
    Column("why", "message", shrinks="end"),
]


@command("run")
@click.argument("suite", metavar="SUITE.toml", type=click.Path())
@click.option("--plan", is_flag=True, help="List the trials in order; run and write nothing.")
@click.option(
    "--check-fixtures", is_flag=True, help="Only grade each fixture's own solutions, with no agent."
)
@click.option("--run-id", help="The run to start or resume.  [default: the suite's name]")
@click.option("--candidate", "candidates", multiple=True, help="Only this candidate or cascade.")
@click.option("--repetitions", type=click.IntRange(1), metavar="N", help="In place of the file's.")
@click.option("--registration", metavar="ID", help="Run what this experiment plans.")
@click.option("--max-trials", type=click.IntRange(1), metavar="N", help="Stop after N new trials.")
@click.option("--keep-prose", is_flag=True, help="Also store all that agent and model said.")
@termination_as_interrupt()
def run_command(
    call: Invocation,
    suite: str,
    plan: bool,
    check_fixtures: bool,
    keep_prose: bool,
    **settings: Any,
) -> int:
    """Run agents on frozen fixtures, and store what an oracle finds.

    Each trial is stored as it ends, and the same command resumes a run. Exits with 0 once every
    planned trial is stored, however they went, and with 3 if a budget stopped the run early or
    no trial could be graded. With --check-fixtures, exits with 1 if a fixture is unsound.

    \b
    Example:
      ledger run fixtures/nix-repair/suite.toml --plan
    """
    book = call.open(create=True)
    if check_fixtures:
        rows = book.check_fixtures(suite)
        emit(call.output, rows, lambda: print_table(rows, _SOLUTIONS))
        return 0 if all(row["ok"] for row in rows) else 1
    ran = book.run(suite, plan=plan, keep_prose=keep_prose or None, on_trial=_announce, **settings)
    table = _print_plan if plan else _print_summary
    emit(call.output, ran, lambda: table(ran), ran.trials)
    has_evidence = any(row["outcome"] in _GRADED for row in ran.trials)
    return 0 if plan or (ran.complete and has_evidence) else 3


def _announce(row: Row) -> None:
    why = ", ".join(row["violations"]) or row["failure_class"]
    how = f"{row['outcome']} ({why}): {row['message']}" if why else row["outcome"]
    again = "; to be tried again" if row["state"] == "pending" else ""
    note(f"{row['candidate']} on {row['case_id']} #{row['repetition']}: {how}{again}")


def _print_plan(ran: "ledger.SuiteRun") -> None:
    print_table(ran.trials, _PLAN)
    states = Counter(row["state"] for row in ran.trials)
    _print_exclusions(ran)
    print_text(
        f"The run {ran.run_id} has {counted(states['pending'], 'trial')} to go, and"
        f" {states['stored']:,} stored. Isolation: {ran.isolation}."
    )


def _print_summary(ran: "ledger.SuiteRun") -> None:
    by_candidate: dict[str, list[Row]] = {}
    for row in ran.trials:
        if row["state"] != "excluded":
            by_candidate.setdefault(row["candidate"], []).append(row)
    print_table([_tally(*each) for each in by_candidate.items()], _SUMMARY)
    _print_exclusions(ran)
    print_text(
        f"Stored {counted(ran.appended, 'new trial')} in the run {ran.run_id}."
        f" Isolation: {ran.isolation}."
    )
    if ran.stopped:
        print_text(f"Stopped early: {ran.stopped}. The same command resumes it.")
    elif not ran.appended and by_candidate:
        print_text("It was complete already; to measure again, give another --run-id.")


def _tally(candidate: str, rows: list[Row]) -> Row:
    counts = Counter(row["outcome"] if row["state"] == "stored" else "pending" for row in rows)
    times = [row["duration_s"] for row in rows if row["outcome"] in _GRADED]
    return {name: counts[name] for name in ("passed", "failed", "ungradable", "pending")} | {
        "candidate": candidate,
        "median time": f"{median(times):,.1f} s" if times else "",
        "violations": ", ".join(sorted({name for row in rows for name in row["violations"]})),
    }


def _print_exclusions(ran: "ledger.SuiteRun") -> None:
    for name, reason in ran.excluded.items():
        print_text(f"{name} is excluded: {reason}.")
