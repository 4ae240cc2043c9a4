"""`show`."""

from typing import Any

import click

from ledger.cli.command import Invocation, command
from ledger.cli.decision import explain_decision
from ledger.cli.output import emit, plain_text
from ledger.cli.outputs import outputs_for, print_outputs
from ledger.cli.tables import print_text
from ledger.cli.terminal import note
from ledger.errors import InputError
from ledger.records.decision import malformation
from ledger.records.spelling import short_id
from ledger.render.outputs import inert


@command("show")
@click.argument("record_id", metavar="ID")
@click.option(
    "--restore",
    "target",
    type=click.Path(),
    help="Write its files into this folder, or its text or blob to this file.",
)
@click.option(
    "--diff", "other", metavar="ID", help="How this prompt's text differs from the first."
)
@click.option("--outputs", is_flag=True, help="What was said in a trial, or behind a comparison.")
def show_command(
    call: Invocation, record_id: str, target: str | None, other: str | None, outputs: bool
) -> None:
    """One record. ID may be any unique prefix, a blob's BLAKE3 or SHA-256, or a prompt's name.

    A decision is shown in words, with the trials behind each finding, and a prompt with its text.

    \b
    Example:
      ledger show 9f3c2a --restore work/
      ledger show terse --diff polite
    """
    if sum(map(bool, [target, other, outputs])) > 1:
        raise click.UsageError("give only one of --restore, --diff and --outputs")
    book = call.open()
    record = book.get(record_id)
    if target:
        book.restore(record_id, target)
        note(f"Restored to {target}.")
    for retraction in book.retractions(record_id):
        note(f"retracted by {short_id(retraction['id'])}: {retraction['reason']}", label="warning")
    if other:
        diff = book.diff(record_id, other)
        emit(call.output, {"diff": diff}, lambda: _print_lines(diff or "The texts are equal."))
    elif outputs:
        rows = outputs_for(call.output, book, record_id)
        emit(call.output, rows, lambda: print_outputs(rows))
    elif call.output == "table" and not malformation(record):
        explain_decision(book, book.decision(record_id))
    else:
        emit(call.output, record, lambda: None if target else _print_record(record))
        if call.output == "table" and record["kind"] == "prompt" and not target:
            try:
                _print_lines(f"\n{book.text(record_id)}")
            except InputError as error:
                note(str(error), label="warning")


def _print_lines(text: str) -> None:
    click.echo(inert(text))


def _print_record(record: dict[str, Any]) -> None:
    lines: list[tuple[str, object]] = []
    for name in sorted(record, key=lambda name: name != "kind"):
        value = record[name]
        if isinstance(value, dict):
            lines += [(f"{name}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            lines += [("" if index else name, item) for index, item in enumerate(value)]
        else:
            first, *rest = plain_text(value).split("\n")
            lines += [(name, first), *(("", line) for line in rest)]
    width = min(max(len(name) for name, _ in lines), 32)
    for name, value in lines:
        print_text(f"{name.ljust(width)}  {plain_text(value)}".replace("\n", r"\n"))
