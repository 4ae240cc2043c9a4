"""`--outputs`: what the arms said, side by side."""

import shutil
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import attrs
import click

from ledger.cli.decision import emit_decision
from ledger.cli.output import emit
from ledger.cli.tables import print_text
from ledger.cli.terminal import note
from ledger.rules.registry import verdicts_of

if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.decisions.decision import Decision

_MOST_CASES, _MOST_CHARS = 10, 1200
_LABEL_WIDTH, _NARROWEST, _BETWEEN = 13, 20, " │ "


def emit_with_outputs(output: str, book: "Ledger", decision: "Decision") -> int:
    """Print a comparison and the outputs behind it, and give its exit code."""
    rows = outputs_for(output, book, decision)

    def table() -> None:
        emit_decision(output, decision)
        print_outputs(rows)

    emit(output, attrs.asdict(decision) | {"outputs": rows}, table, rows)
    return verdicts_of(decision.rule, decision.rule_version).exit_code(decision.verdict)


def outputs_for(output: str, book: "Ledger", given: "Decision | str") -> list[dict[str, Any]]:
    return book.outputs(given, limit=_MOST_CASES if output == "table" else None)


def print_outputs(rows: list[dict[str, Any]]) -> None:
    from ledger.render.outputs import by_case, has_texts

    if not rows:
        note("No case moved.")
    elif not has_texts(rows):
        note("No output was kept; import the files again with --outputs.")
    else:
        for case in by_case(rows, _MOST_CHARS if "move" in rows[0] else None):
            click.echo()
            title = f"{case.case_id} {case.move or ''}".replace("\n", r"\n")
            print_text(title, bold=True)
            _print_beside("", case.headings)
            for name, texts in case.parts.items():
                _print_beside(name, texts)


def _print_beside(label: str, texts: Sequence[str]) -> None:
    from rich.cells import set_cell_size
    from rich.console import Console
    from rich.text import Text

    room = shutil.get_terminal_size((120, 0)).columns - _LABEL_WIDTH
    width = max(_NARROWEST, (room + len(_BETWEEN)) // len(texts) - len(_BETWEEN))
    console = Console()
    columns = [[line.plain for line in Text(text).wrap(console, width)] for text in texts]
    for number, lines in enumerate(zip_longest(*columns, fillvalue="")):
        cells = _BETWEEN.join(set_cell_size(line, width) for line in lines)
        click.echo((("" if number else label).ljust(_LABEL_WIDTH) + cells).rstrip())
