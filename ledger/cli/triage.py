"""`triage`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.options import case_option, count_option, filters
from ledger.cli.output import emit
from ledger.cli.rates import nothing_found
from ledger.cli.tables import Column, print_remainder, print_table, print_text
from ledger.cli.terminal import end_progress, note
from ledger.render.digest import digest_markdown
from ledger.triage.digest import Digest
from ledger.triage.sections import Field, headline, sections

_SHRINKS = {"name": "middle", "message": "end"}
_CASE_LISTS = ("broken", "flaky", "fixed", "slower", "quarantine")


@command("triage", more_formats=["markdown"])
@case_option
@filters
@click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    metavar="DIR",
    help="The checkout that has CODEOWNERS.  [default: this one]",
)
@click.option(
    "--export",
    type=click.Choice(["jest", "playwright", "go"]),
    help="Print only the argument with which this runner skips what is in quarantine.",
)
@click.option("--leg", metavar="NAME", help="For --export: also the entries of this leg alone.")
@count_option("--limit", 10, "How many rows a table shows; 0 for all.", least=0)
def triage_command(call: Invocation, limit: int, **options: Any) -> None:
    """What is failing on main, why, since when, and whose it is.

    \b
    Example:
      ledger triage --since 30d
      go test "$(ledger triage --export go)" ./...
    """
    book = call.open()
    digest = book.triage(**options)
    if options["export"]:
        output = "table" if call.output == "markdown" else call.output
        emit(output, digest, lambda: click.echo(digest["argument"]))
        return
    if not digest["runs"]:
        note(nothing_found(book, options["case"]))
    if call.output == "markdown":
        end_progress()
        click.echo(digest_markdown(digest, limit), nl=False)
        return
    rows = [{"list": name} | row for name in _CASE_LISTS for row in digest[name]]
    names = list(dict.fromkeys(name for row in rows for name in row))
    emit(call.output, digest, lambda: _print_digest(digest, limit), rows, names)


def _print_digest(digest: Digest, limit: int) -> None:
    if digest["runs"]:
        print_text(headline(digest))
    for section in sections(digest):
        rows = section.rows[: limit or None]
        print_text(f"\n{section.title}", bold=True)
        print_table(rows, list(map(_column, section.fields)))
        print_remainder(section.rows, len(rows))


def _column(field: Field) -> Column:
    return Column(
        field.title,
        field.cell,
        right=field.kind == "number",
        shrinks=_SHRINKS.get(field.kind, ""),
        optional=field.optional,
        hide_empty=True,
    )
