"""`harness check` and `harness bump`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.identity import open_if_any, print_file_changes
from ledger.cli.options import project_options
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted
from ledger.records.spelling import short_id

_REMEDIES = """
If no outcome can change:  ledger harness bump --non-behavioral --reason "..."
Else, to start new series: ledger harness bump --reason "..."\
"""


@click.group("harness")
def harness_command() -> None:
    """Pin the files that every case runs through, so that they change only by a decision.

    \b
    Example:
      ledger harness bump --pattern 'tests/helpers/**' --reason "pin the shared helpers"
      ledger harness check
    """


@command("check", harness_command)
@project_options
def check_command(call: Invocation, **options: Any) -> int:
    """Exit with 1 if a harness file differs from the manifest, and name each.

    \b
    Example:
      ledger harness check --registry cases.toml
    """
    found = open_if_any(call).harness_check(**options)
    emit(call.output, found, lambda: _print_check(found), rows=found["files"])
    return 0 if found["ok"] else 1


@command("bump", harness_command)
@click.option("--reason", required=True, help="What changed. It is kept with the record.")
@click.option(
    "--non-behavioral", is_flag=True, help="No outcome can change: keep the version and all series."
)
@click.option(
    "--pattern", "patterns", multiple=True, metavar="GLOB", help="Pin these files too, from now on."
)
@project_options
def bump_command(call: Invocation, **options: Any) -> None:
    """Pin the harness as it is now, under a new version, and store it as a record.

    \b
    Example:
      ledger harness bump --reason "the judge now sees the whole transcript"
    """
    done = call.open(create=True).harness_bump(**options)
    effect = "Series go on" if options["non_behavioral"] else "Every case starts a new series"

    def table() -> None:
        print_file_changes(done["files"])
        print_text(
            f"Pinned {counted(done['pinned'], 'file')} as version {done['version']}, record"
            f" {short_id(done['id'])}. {effect}. Commit {done['manifest']}."
        )

    emit(call.output, done, table)


def _print_check(found: dict[str, Any]) -> None:
    version = f"version {found['version']} in {found['manifest']}"
    if found["ok"]:
        print_text(f"The harness is as pinned: {counted(found['pinned'], 'file')}, {version}.")
        return
    print_text(f"The harness differs from {version}." if found["pinned"] else "Nothing is pinned.")
    print_file_changes(found["files"])
    print_text(_REMEDIES)
