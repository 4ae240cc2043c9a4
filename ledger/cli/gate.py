"""`gate` and `quarantine`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import dry_run_option, emit_decision
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.cli.terminal import note
from ledger.records.spelling import short_id

main_option = click.option(
    "--main",
    "branches",
    multiple=True,
    metavar="GLOB",
    help="The branches whose runs make history.  [default: main, master]",
)


@command("gate")
@click.option("--policy", type=click.Path(), metavar="FILE", help="A TOML file; none is needed.")
@click.option("--run", metavar="ID", help="The run to judge.  [default: the newest]")
@click.option("--leg", metavar="NAME", help="Judge only this shard or matrix leg of the run.")
@click.option(
    "--method",
    type=click.Choice(["sequential", "threshold", "rerun"]),
    help="rerun asks for failed cases to be run again.  [default: sequential]",
)
@main_option
@click.option("--retired", multiple=True, metavar="GLOB", help="Cases removed on purpose.")
@click.option(
    "--require-history/--no-require-history",
    default=None,
    help="Whether a run can pass before any case has qualified.  [default: it cannot]",
)
@click.option("--all", "list_all", is_flag=True, help="List every case, also the healthy ones.")
@dry_run_option
def gate_command(
    call: Invocation,
    branches: tuple[str, ...],
    retired: tuple[str, ...],
    list_all: bool,
    **options: Any,
) -> int:
    """May this run merge? Exits with 0 for yes, 1 for no, and 3 for too little evidence.

    The run is held against the main branch's history. A failure blocks, unless that history
    shows the case to be flaky or it was quarantined by hand. A flag replaces the policy's value.

    \b
    Example:
      ledger import reports/ --run-id 4711 --branch fix-login
      ledger gate --run 4711
    """
    decision = call.open().gate(branches=branches or None, retired=retired or None, **options)
    return emit_decision(call.output, decision, list_all=list_all)


@command("quarantine")
@click.argument("case", required=False)
@click.option("--owner", help="Who will mend it.")
@click.option("--reason", help="Why it goes in, or comes out.")
@click.option("--days", type=int, help="How long the entry holds.  [default: 56]")
@click.option("--tracking", metavar="TEXT", help="The issue that follows it up.")
@click.option("--cause", metavar="TEXT", help="The kind of fault, if the policy asks for one.")
@click.option("--release", is_flag=True, help="Take the case out of quarantine.")
def quarantine_command(
    call: Invocation, case: str | None, reason: str | None, release: bool, **terms: Any
) -> None:
    """List the quarantined cases; with CASE, put one in or take it out.

    A quarantined case still runs and is recorded, but its failures do not block the gate.

    \b
    Example:
      ledger quarantine 'tests/test_pay.py::test_refund' --owner payments --reason 'races the clock'
      ledger quarantine 'tests/test_pay.py::test_refund' --release --reason 'clock is frozen now'
    """
    entering = any(each is not None for each in terms.values())
    if case is None:
        if entering or release or reason is not None:
            raise click.UsageError("name the CASE")
        rows = call.open().quarantined()
        if not rows:
            note("No case is in quarantine.")
        names = () if rows else ("case_id", "reason", "owner", "tracking", "since", "until", "id")
        emit(
            call.output,
            rows,
            lambda: print_table(rows, _LIST_COLUMNS) if rows else None,
            names=names,
        )
        return
    if release and entering:
        raise click.UsageError("--release takes only --reason")
    if not reason or not (release or terms["owner"]):
        raise click.UsageError("give --reason" if release else "give --owner and --reason")
    book = call.open()
    if release:
        entry = book.release(case, reason=reason)
    else:
        entry = book.quarantine(case, reason=reason, **terms)
    done = f"{'Released' if release else 'Quarantined'} {case!r}: record {short_id(entry)}."
    emit(call.output, {"id": entry}, lambda: print_text(done))


_LIST_COLUMNS = [
    Column("case", "case_id", shrinks="middle"),
    Column("owner", lambda row: row["owner"] or "(automatic)", shrinks="end"),
    Column("since", lambda row: row["since"][:10], optional=2),
    Column("until", lambda row: row["until"][:10]),
    Column("tracking", shrinks="end", hide_empty=True, optional=1),
    Column("reason", shrinks="end"),
]
