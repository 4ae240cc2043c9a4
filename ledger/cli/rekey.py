"""`rekey` and `rename`."""

import shlex
from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import project_options, scheme_option
from ledger.cli.output import emit
from ledger.cli.tables import print_remainder, print_text
from ledger.errors import counted
from ledger.records.spelling import short_id

_MOST_MISSING = 20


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
def rename_command(call: Invocation, old: str, new: str, reason: str | None) -> None:
    """Read the trials of the case OLD as those of NEW, in every analysis.

    No trial is rewritten. To undo it, retract the record.

    \b
    Example:
      ledger rename tests.test_cart::test_sum tests.test_cart::test_total
    """
    done = call.open().rename(old, new, reason=reason)
    said = f"Carried {counted(done['trials'], 'trial')} over to {done['new']}."
    emit(call.output, done, lambda: print_text(f"{said} Record: {short_id(done['id'])}"))


def print_missing(commits: list[str]) -> None:
    if commits:
        print_text("Commits missing from this clone:")
        print_text("\n".join(commits[:_MOST_MISSING]), indent=2)
    print_remainder(commits, _MOST_MISSING)
