"""`sign`."""

import click

from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted
from ledger.records.spelling import short_id


@command("sign")
@click.option(
    "--key",
    type=click.Path(exists=True, dir_okay=False),
    help="An SSH private key, or a public one that the agent holds.  [default: git's signing key]",
)
def sign_command(call: Invocation, key: str | None) -> None:
    """Verify the store, then sign its heads, and so all that they pin, with an SSH key.

    \b
    Example:
      ledger sign --key ~/.ssh/id_ed25519
      ledger verify --allowed-signers allowed_signers
    """
    signed = call.open().sign(key)
    message = f"Signed {counted(len(signed['heads']), 'head')}: {short_id(signed['id'])}"
    emit(call.output, signed, lambda: print_text(message))
