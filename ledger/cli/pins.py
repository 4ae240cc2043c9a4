"""`pins`."""

import os
import sys
from typing import Any

import attrs
import click

from ledger.api.pins import StorelessPinMethods
from ledger.cli.command import Invocation, command
from ledger.cli.options import count_option, stacked
from ledger.cli.output import emit
from ledger.cli.tables import Column, print_table, print_text
from ledger.pins.pin import CheckedPin, tally
from ledger.records.spelling import printable
from ledger.storage.layout import Layout, find_store

_COLOURS = {"ok": "green", "mismatch": "red", "stale": "red"}
_COLUMNS = [
    Column("status", paint=lambda status: click.style(status, fg=_COLOURS.get(status, "yellow"))),
    Column("where", lambda row: f"{row['file']}:{row['line']}", shrinks="middle"),
    Column("pin", lambda row: _shortened(row["pin"]), optional=1),
    Column("target", shrinks="middle", hide_empty=True),
    Column("note", shrinks="end", hide_empty=True),
]

checking_options = stacked(
    click.option("--repo", metavar="DIR", help="The git repository.  [default: this one]"),
    click.option(
        "--root", "roots", multiple=True, metavar="DIR", help="A folder of uncommitted files."
    ),
    click.option("--strict", is_flag=True, help="Fail on what is missing or unchecked, too."),
)


def open_if_any(call: Invocation) -> StorelessPinMethods:
    """A store that was asked for by name must be there."""
    is_named = call.store or os.environ.get("LEDGER_STORE")
    return call.open() if is_named or Layout(find_store()).exists() else StorelessPinMethods()


@command("pins")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--ref", help="Check against this commit.  [default: the work tree]")
@checking_options
@count_option(
    "--depth", 1000, "How many commits to search for a pin that names no file; 0 for all.", least=0
)
@click.option("--quiet", "-q", is_flag=True, help="List only the pins that fail.")
@click.option("--write", is_flag=True, help="Print pins of the given files instead.")
@click.option(
    "--as",
    "form",
    type=click.Choice(["checksums", "bsd", "markdown", "sri", "yaml"]),
    help="With --write: the form.  [default: checksums]",
)
@click.option(
    "--algorithm",
    type=click.Choice(["sha256", "sha384", "sha512", "blake3", "git"]),
    help="With --write: the hash.  [default: sha256]",
)
def pins_command(
    call: Invocation,
    paths: tuple[str, ...],
    strict: bool,
    quiet: bool,
    write: bool,
    form: str | None,
    algorithm: str | None,
    **options: Any,
) -> int:
    """Check the hashes that documents quote. Exits with 1 on a mismatch or a stale pin.

    A PATH is Markdown, JSON, YAML, a checksum file, a folder of those, or - for standard input.
    No store is needed.

    \b
    Example:
      ledger pins docs/ SHA256SUMS
      gh pr view --json body --jq .body | ledger pins - --root ~/rejected-arms
      ledger pins --write --as markdown results/
    """
    if write:
        rows = StorelessPinMethods().make_pins(
            paths, algorithm=algorithm or "sha256", repo=options["repo"], ref=options["ref"]
        )
        emit(
            call.output,
            rows,
            lambda: _print_written(StorelessPinMethods.spell_pins(rows, form or "checksums")),
        )
        return 0
    if form or algorithm:
        raise click.UsageError("--as and --algorithm go with --write")
    text = sys.stdin.buffer.read() if "-" in paths else None
    pins = open_if_any(call).pins([path for path in paths if path != "-"], text=text, **options)
    failing = [pin for pin in pins if pin.fails(strict=strict)]
    listed = [attrs.asdict(pin) for pin in (failing if quiet else pins)]
    names = list(attrs.fields_dict(CheckedPin))
    emit(call.output, listed, lambda: _print_pins(listed, pins), names=names)
    return 1 if failing else 0


def _shortened(pin: str) -> str:
    return f"{pin[:16]}…" if len(pin) > 16 else pin


def _print_written(text: str) -> None:
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    sys.stdout.buffer.write(os.fsencode(text))


def _print_pins(listed: list[dict[str, Any]], pins: list[CheckedPin]) -> None:
    if listed:
        print_table(listed, _COLUMNS)
    print_text(f"{tally(pins)}.")
