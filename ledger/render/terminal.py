"""The terminal's back end: lines and tables, which `cli` fits to the terminal's width."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ledger.decisions.display import Block, Display, FindingList, Paragraph, Table
from ledger.decisions.rule import Finding
from ledger.records.spelling import short_id
from ledger.render.description import Description, tally
from ledger.render.figures import Figures

_MOST_OF_A_VERDICT = 20
_LONGEST_CITED = 100
_HASH = re.compile("[0-9a-f]{32,}")


class Line(NamedTuple):
    text: str = ""
    indent: int = 0
    bold: bool = False


def in_short(described: Description, *, list_all: bool = False) -> Iterator[Line | Table]:
    """What a command prints of the decision that it made."""
    yield from _headline(described)
    if described.display == Display():
        yield from _figures(described.figures)
    yield from _blocks(described.above)
    if list_all:
        yield from _findings(described.decision.findings)
    else:
        yield from _blocks(described.digest)
    yield from _blocks(described.below)
    yield from _ending(described)


def in_full(described: Description) -> Iterator[Line | Table]:
    """A stored decision: every figure and finding that it keeps, and the records behind each."""
    decision = described.decision
    yield from _headline(described)
    about = f"Rule {decision.rule}, version {decision.rule_version}"
    yield Line(f"{about}, under the policy {short_id(decision.policy)}.")
    yield from _figures(described.figures)
    yield from _findings(decision.findings, citing=described)
    if described.omitted:
        yield Line()
        yield Line(described.omitted)
    yield from _ending(described)


def _headline(described: Description) -> Iterator[Line]:
    yield Line(f"{described.verdict.upper()}: {described.decision.summary}", bold=True)
    if described.display.subhead:
        yield Line(described.display.subhead)


def _blocks(blocks: Iterable[Block]) -> Iterator[Line | Table]:
    for block in blocks:
        match block:
            case Table():
                yield Line()
                yield block
                if block.footer:
                    yield Line(block.footer)
            case Paragraph():
                yield Line()
                yield from map(Line, block.lines)
            case FindingList():
                yield from _first_findings(block.findings)


def _figures(figures: Figures) -> Iterator[Line]:
    """Rows are spelt out as lines, since a narrow terminal would drop the columns of a table."""
    yield Line()
    for name, value in figures.singles.items():
        yield Line(f"{name}: {_short_ids(value)}")
    for name, table in figures.tables.items():
        yield Line(f"{name}:")
        for row in table.rows:
            cells = zip(table.columns, row, strict=True)
            said = [f"{column.title} {cell}" for column, cell in cells if cell not in ("", "-")]
            yield Line(_short_ids(", ".join(said)), indent=2)


def _first_findings(findings: Sequence[Finding]) -> Iterator[Line]:
    seen, unlisted, listed = Counter[str](), Counter[str](), []
    for finding in findings:
        seen[finding.verdict] += 1
        if seen[finding.verdict] <= _MOST_OF_A_VERDICT:
            listed.append(finding)
        else:
            unlisted[finding.verdict] += 1
    yield from _findings(listed)
    if unlisted:
        yield Line()
        yield Line(f"Not listed: {tally(unlisted)}; --format json or csv has all.")


def _findings(findings: Sequence[Finding], citing: Description | None = None) -> Iterator[Line]:
    # The cases of a dead shard share one reason, which is said once.
    for reason, group in groupby(findings, key=lambda each: each.reason):
        alike = list(group)
        yield Line()
        yield from (Line(f"{each.verdict}  {each.subject}", bold=True) for each in alike)
        yield Line(reason, indent=2)
        if citing:
            for record_id in dict.fromkeys(each for finding in alike for each in finding.cites):
                cited = citing.citation(record_id)
                parts = [short_id(record_id), cited.label, *cited.where, cited.gist]
                yield Line("  ".join(part[:_LONGEST_CITED] for part in parts if part), indent=4)


def _ending(described: Description) -> Iterator[Line]:
    yield Line()
    for notice in described.notices:
        yield Line(f"{notice.label}: {notice.text}", bold=notice.tone != "plain")
    rests = f"rests on {described.rests_on}"
    if described.decision.stored:
        yield Line(f"Decision {short_id(described.decision.id)} of {described.made_at} {rests}.")
    else:
        yield Line(f"A dry run: this decision {rests}, and was not stored.")


def _short_ids(text: str) -> str:
    return _HASH.sub(lambda found: short_id(found[0]), text)
