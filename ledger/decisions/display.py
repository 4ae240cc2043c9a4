"""What is particular to the look of a rule's decisions, as plain data that `render` lays out.

A rule may have a module `rules/NAME/display.py` with a function `display(decision) -> Display`.
Nothing in a display is stored, so unlike a rule's version it may change in any release.
"""

from collections.abc import Sequence
from typing import Literal

import attrs

from ledger.decisions.rule import Finding


@attrs.frozen
class Column:
    title: str
    right: bool = False
    shrinks: Literal["", "end", "middle"] = ""
    """Where a narrow terminal may cut a cell."""
    optional: int = 0
    """Columns with the highest number are the first to go from a narrow terminal."""
    hide_empty: bool = False
    """Whether a terminal or a comment leaves the column out when no row fills it."""


@attrs.frozen
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    footer: str = ""

    @property
    def is_empty(self) -> bool:
        return not self.rows


@attrs.frozen
class Paragraph:
    lines: Sequence[str]

    @property
    def is_empty(self) -> bool:
        return not self.lines


@attrs.frozen
class FindingList:
    findings: Sequence[Finding]

    @property
    def is_empty(self) -> bool:
        return not self.findings


Block = Table | Paragraph | FindingList


@attrs.frozen
class Interval:
    """The challenger less the baseline."""

    baseline: str
    challenger: str
    delta: float = attrs.field(converter=float)
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    margin: float = attrs.field(default=0.0, converter=float)
    """How far from zero counts as no difference."""


@attrs.frozen(kw_only=True)
class Display:
    """Tables and paragraphs that are empty are not shown."""

    subhead: str = ""
    """One line under the verdict."""
    above: Sequence[Table | Paragraph] = ()
    """What stands above the findings."""
    digest: Sequence[Block] | None = None
    """What a command prints in place of all the findings; by default, the first of each verdict."""
    below: Sequence[Table | Paragraph] = ()
    interval: Interval | None = None
    quiet: Sequence[str] = ()
    """The verdicts of the findings that a comment folds away."""
