"""`pack`."""

import click

from ledger.cli.command import Invocation, command
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.errors import counted


@command("pack")
@click.option("--compress", is_flag=True, help="Also compress segments, with Zstandard.")
def pack_command(call: Invocation, compress: bool) -> None:
    """Join small segments into large ones. No id changes, and others may write meanwhile.

    Pack segments that git tracks on one branch only. If a merge does conflict over segments,
    keep every file.

    \b
    Example:
      ledger pack --compress
    """
    done = call.open().pack(compress=compress)
    message = (
        f"{counted(done.files_before, 'segment')} of {counted(done.bytes_before, 'byte')} are now "
        f"{done.files_after:,} of {counted(done.bytes_after, 'byte')}."
    )
    emit(call.output, done, lambda: print_text(message))
