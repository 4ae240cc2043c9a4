"""`verify`."""

from typing import Any

import attrs
import click

import ledger
from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_remainder, print_text
from ledger.errors import counted
from ledger.records.spelling import short_id, short_time

_MOST_LISTED = 50


@command("verify")
@click.option("--head", metavar="ID", multiple=True, help="A batch that must still be there.")
@click.option("--since", metavar="GIT_REF", help="All that the store held there must be there.")
@click.option(
    "--allowed-signers",
    type=click.Path(),
    help="One of these keys must have signed it.  [default: the store's allowed_signers, if any]",
)
@click.option("--all-signed", is_flag=True, help="Nothing may be newer than the signatures.")
@click.option("--bundle", type=click.Path(), help="Replay an exported decision; takes no store.")
def verify_command(call: Invocation, bundle: str | None, **anchors: Any) -> int:
    """Check every byte of the store and replay every decision. Exits with 1 on any problem.

    Hashes cannot show that the newest batch was dropped, or that all was rewritten. That takes
    an anchor from outside: a git ref, a head that you kept elsewhere, or a signature.

    \b
    Example:
      ledger verify --since origin/main --head 5d41402abc4b
    """
    if bundle and any(anchors.values()):
        raise click.UsageError("a bundle's only anchor is its decision's id")
    found = ledger.Ledger.verify_bundle(bundle) if bundle else call.open().verify(**anchors)
    problems = [attrs.asdict(problem) for problem in found.problems]
    emit(call.output, found, lambda: _print_verification(found), rows=problems or None)
    return 0 if found.ok else 1


def _print_verification(found: ledger.Verification) -> None:
    for problem in found.problems[:_MOST_LISTED]:
        place = [problem.file, f"line {problem.line}" if problem.line else None]
        print_text(", ".join(filter(None, place)) or problem.kind.replace("_", " "), bold=True)
        if problem.record:
            print_text(f"record {problem.record}", indent=2)
        print_text(problem.message, indent=2)
    print_remainder(found.problems, _MOST_LISTED)
    size = (
        f"{counted(found.records, 'record')} in {counted(found.batches, 'batch', 'batches')}, "
        f"and {counted(found.blobs, 'blob')}"
    )
    if not found.ok:
        print_text(f"\nFAILED: {counted(len(found.problems), 'problem')} in {size}.", bold=True)
        return
    counts = {"decision": found.decisions, "baseline": found.baselines}
    replayed = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    print_text(f"OK: {size}; {replayed} replayed." if replayed else f"OK: {size}.")
    if found.decision:
        _print_bundled(found.decision, found.unproven)
    else:
        _print_unproven(found.unproven)
        _print_anchors(found)


def _print_unproven(unproven: list[str]) -> None:
    for each in unproven:
        print_text(f"This store is shallow, so it cannot prove {each}.")
    if unproven:
        print_text("`ledger pull` fetches the rest.")


def _print_anchors(found: ledger.Verification) -> None:
    if found.since:
        print_text(f"Nothing was removed or changed since commit {short_id(found.since)}.")
    for each in found.signatures:
        print_text(f"Signed by {each.signer} at {short_time(each.signed_at)}.")
    if found.unsigned_batches:
        print_text(f"No signature covers {counted(found.unsigned_batches, 'batch', 'batches')}.")
    for head in found.heads[:_MOST_LISTED]:
        print_text(f"head {head}")
    if len(found.heads) > _MOST_LISTED:
        print_text(f"and {len(found.heads) - _MOST_LISTED:,} more; the next append joins them")


def _print_bundled(decision: ledger.Decision, unproven: list[str]) -> None:
    print_text(f"decision {decision.id}")
    print_text(f"{decision.rule}: {decision.verdict}. {decision.summary}", indent=2)
    for each in unproven:
        print_text(f"A bundle cannot prove {each}.")
