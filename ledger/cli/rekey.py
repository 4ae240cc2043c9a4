"""`rekey` and `rename`."""

import shlex
from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import project_options, scheme_option
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_remainder, print_table, print_text
from ledger.errors import counted
from ledger.records.spelling import short_id

_MOST_LISTED = 20


@command("rekey")
@scheme_option
@project_options
@click.option(
    "--adopt", is_flag=True, help="Also stamp new trials so: write the choice into ledger.toml."
)
def rekey_command(call: Invocation, **options: Any) -> None:
    """Work out each stored trial's identity under a scheme, from its commit.

    No trial is rewritten. `rates --scheme` reads through the result, and plain `rates` does not.

    \b
    Example:
      ledger rekey --scheme owned --registry cases.toml --adopt
    """
    done = call.open().rekey(**options)

    def table() -> None:
        print_text(
            f"{counted(done['keyed'], 'trial')} keyed under {done['scheme']},"
            f" with {counted(done['appended'], 'new keying')}."
        )
        if done["unkeyed"]:
            print_text(f"{counted(done['unkeyed'], 'trial')} left as stamped.")
        print_missing(done["missing"])
        if options["adopt"]:
            print_text("New trials are stamped under it. Commit ledger.toml.")
        print_text(f"Next: ledger rates --scheme {shlex.quote(done['scheme'])}")

    emit(call.output, done, table)


@command("rename")
@click.argument("old")
@click.argument("new")
@click.option("--reason", help="Why. It is kept with the record.")
@click.option("--dry-run", is_flag=True, help="List what would be renamed, and store nothing.")
def rename_command(call: Invocation, old: str, new: str, **options: Any) -> None:
    """Read the trials of the case OLD as those of NEW, in every analysis.

    For a moved folder, give patterns: each * in NEW repeats what it fits in OLD. No trial is
    rewritten. To undo it, retract the records.

    \b
    Example:
      ledger rename tests.test_cart::test_sum tests.test_cart::test_total
      ledger rename 'tests.cart.*' 'tests.shop.cart.*' --dry-run
    """
    done = call.open().rename(old, new, **options)

    def table() -> None:
        cases, trials = done["cases"], counted(done["trials"], "trial")
        if done["id"] and cases[0]["old"] == done["old"]:
            print_text(f"Carried {trials} over to {done['new']}. Record: {short_id(done['id'])}")
            return
        record = Column("record", lambda row: short_id(row["id"]), hide_empty=True)
        names = [Column(name, shrinks="middle") for name in ("old", "new")]
        print_table(cases[:_MOST_LISTED], [*names, Column("trials", right=True), record])
        print_remainder(cases, _MOST_LISTED)
        verb = "Carried" if done["id"] else "Would carry"
        print_text(f"{verb} {trials} of {counted(len(cases), 'case')} over.")

    emit(call.output, done, table)


def print_missing(commits: list[str]) -> None:
    if commits:
        print_text("Commits missing from this clone:")
        print_text("\n".join(commits[:_MOST_LISTED]), indent=2)
    print_remainder(commits, _MOST_LISTED)
