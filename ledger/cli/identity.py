"""`identity` and `stamp`."""

from typing import Any

import click

from ledger.api.series import StorelessSeriesMethods
from ledger.cli.command import Invocation, command
from ledger.cli.options import project_options, scheme_option, stacked
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.errors import counted
from ledger.storage.layout import Layout, find_store

_revision_options = stacked(
    click.option("--ref", help="Read this commit."),
    click.option("--index", is_flag=True, help="Read the index: what is staged."),
    click.option("--work-tree", is_flag=True, help="Read the files as they are on disk."),
)


def open_if_any(call: Invocation) -> StorelessSeriesMethods:
    """The store, for its settings, if there is one."""
    return call.open() if Layout(find_store(call.store)).exists() else StorelessSeriesMethods()


def print_file_changes(files: list[dict[str, str]]) -> None:
    if files:
        print_table(files, [Column("change"), Column("file", shrinks="middle")])


@command("identity")
@project_options
@scheme_option
@_revision_options
@click.option(
    "--explain",
    nargs=3,
    metavar="CASE A B",
    help="Name the files that reset CASE between two refs; :index and :work-tree are refs too.",
)
def identity_command(
    call: Invocation,
    ref: str | None,
    index: bool,
    work_tree: bool,
    explain: tuple[str, str, str] | None,
    **options: Any,
) -> None:
    """Each case's series identity and fingerprint, by default at the index.

    \b
    Examples:
      ledger identity --registry cases.toml --ref main
      ledger identity --explain tests/test_cart.py main :work-tree
    """
    book, ref = open_if_any(call), _revision(ref, index, work_tree)
    if explain and ref:
        raise click.UsageError("--explain takes its two refs itself")
    if explain:
        found = book.explain_identity(*explain, **options)
        emit(call.output, found, lambda: _print_explanation(found), rows=found["files"])
        return
    rows = book.identity(ref=ref, **options)
    columns = [
        Column("case", "case_id", shrinks="middle"),
        Column("identity", "series_identity"),
        Column("fingerprint", "series_fingerprint"),
    ]
    names = () if rows else ("case_id", "series_identity", "series_fingerprint")
    emit(call.output, rows, lambda: print_table(rows, columns), names=names)


@command("stamp")
@click.argument("file")
@project_options
@scheme_option
@_revision_options
def stamp_command(
    call: Invocation, file: str, ref: str | None, index: bool, work_tree: bool, **options: Any
) -> None:
    """Write identities into a trial-outcomes file, in place, by default from the work tree.

    Every other field stays as it is. One bad line leaves the whole file untouched.

    \b
    Example:
      ledger stamp trial-outcomes.jsonl --registry registry.json --scheme gstack-v2
    """
    stamped = open_if_any(call).stamp(file, ref=_revision(ref, index, work_tree), **options)
    said = f"Stamped {counted(stamped, 'trial')} in {file}."
    emit(call.output, {"stamped": stamped}, lambda: print_text(said))


def _revision(ref: str | None, index: bool, work_tree: bool) -> str | None:
    if [ref is not None, index, work_tree].count(True) > 1:
        raise click.UsageError("give only one of --ref, --index and --work-tree")
    if index:
        return ":index"
    return ":work-tree" if work_tree else ref


def _print_explanation(found: dict[str, Any]) -> None:
    before, after, case = found["before"], found["after"], found["case_id"]
    if not found["reset"]:
        same = before["series_fingerprint"] == after["series_fingerprint"]
        aside = "" if same else " Other files that it consumes changed, and so its fingerprint did."
        print_text(f"{case} kept {after['series_identity']} under {found['scheme']}.{aside}")
        return
    identities = f"{before['series_identity']} to {after['series_identity']}"
    print_text(f"{case} was reset under {found['scheme']}, from {identities}.")
    if found["bumped"]:
        versions = f"{before['harness_version']} to {after['harness_version']}"
        print_text(f"The harness was bumped from version {versions}.")
    elif not found["files"]:
        print_text("The scheme goes by commit.")
    print_file_changes(found["files"])
