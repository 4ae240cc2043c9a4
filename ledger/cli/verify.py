"""`verify`."""

import attrs
import click

from ledger.cli.options import Call, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted
from ledger.review.problems import Verification

_MOST_LISTED = 50


@command("verify")
@click.option("--head", metavar="ID", multiple=True, help="A batch that must still be there.")
def verify_command(call: Call, head: tuple[str, ...]) -> int:
    """Check every byte of the store and replay every decision. Exits with 1 on any problem.

    Hashes cannot show that the newest batch was dropped. Keep the heads that this prints
    somewhere else, and give them back with --head.

    \b
    Example:
      ledger verify --head 5d41402abc4b
    """
    found = call.open().verify(head=head)
    problems = [attrs.asdict(problem) for problem in found.problems]
    emit(call.output, found, lambda: _print_verification(found), rows=problems or None)
    return 0 if found.ok else 1


def _print_verification(found: Verification) -> None:
    for problem in found.problems[:_MOST_LISTED]:
        place = [problem.file, f"line {problem.line}" if problem.line else None]
        print_text(", ".join(filter(None, place)) or problem.kind.replace("_", " "), bold=True)
        if problem.record:
            print_text(f"record {problem.record}", indent=2)
        print_text(problem.message, indent=2)
    if len(found.problems) > _MOST_LISTED:
        print_text(f"and {len(found.problems) - _MOST_LISTED:,} more, which --format json lists")
    size = (
        f"{counted(found.records, 'record')} in {counted(found.batches, 'batch', 'batches')}, "
        f"and {counted(found.blobs, 'blob')}"
    )
    if not found.ok:
        print_text(f"\nFAILED: {counted(len(found.problems), 'problem')} in {size}.", bold=True)
        return
    replayed = f"; {counted(found.decisions, 'decision')} replayed" if found.decisions else ""
    print_text(f"OK: {size}{replayed}.")
    for head in found.heads[:_MOST_LISTED]:
        print_text(f"head {head}")
    if len(found.heads) > _MOST_LISTED:
        print_text(f"and {len(found.heads) - _MOST_LISTED:,} more; the next append joins them")
