"""The Markdown back end: a decision and its evidence as one comment, within a size limit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ledger.decisions.display import Column, Paragraph, Table
from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.records.spelling import words
from ledger.records.values import abridged
from ledger.render.description import Description, tally
from ledger.render.figures import Figures
from ledger.render.markdown import code, code_block, prose, table

_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️", "plain": "ℹ️"}
_MOST_OPEN = 15
_MOST_ROWS = 400
_MOST_CITES = 3
_MOST_FAILURES, _LONGEST_FAILURE = 5, 4000
_LONGEST_NAME, _LONGEST_TEXT = 200, 600


def comment(described: Description, *, opening: str, link: str | None, most_bytes: int) -> str:
    """Lists are cut to fewer and fewer rows until the comment fits."""
    rows = _MOST_ROWS
    while True:
        text = "\n\n".join([opening, *_parts(described, link, rows)]) + "\n"
        if len(text.encode()) <= most_bytes or not rows:
            return text
        rows = rows * 3 // 4


def _parts(described: Description, link: str | None, rows: int) -> Iterator[str]:
    decision, display = described.decision, described.display
    icon = _ICONS[described.tone]
    yield f"### {icon} Ledger {_prose(decision.rule)}: {_prose(described.verdict)}"
    yield _prose(decision.summary)
    if display.subhead:
        yield _prose(display.subhead)
    for notice in described.notices[: rows + 4]:
        yield f"> **{notice.label}:** {_prose(notice.text)}"

    listed = sorted(decision.findings, key=lambda each: each.verdict in display.quiet)[:rows]
    yield from _blocks(described.above, rows)
    yield from _findings(described, listed)
    yield from _failures(described, listed[: min(rows // 10, _MOST_OPEN)])
    yield from _blocks(described.below, rows)
    if figures := _figures(described.figures, rows):
        yield _folded("Figures", *figures)
    yield from _citations(described, listed, rows)
    yield _folded("How to check it", *_provenance(described, rows))
    report = f" [Full report](<{link}>)" if link else ""
    yield f"<sub>Decision {code(decision.id[:12])} rests on {described.rests_on}.{report}</sub>"


def _findings(described: Description, listed: Sequence[Finding]) -> Iterator[str]:
    first = [each for each in listed if each.verdict not in described.display.quiet][:_MOST_OPEN]
    if first:
        yield _findings_table(first)
    if rest := listed[len(first) :]:
        title = counted(len(rest), "more finding" if first else "finding")
        yield _folded(title, _findings_table(rest))
    decision = described.decision
    every = Counter(each.verdict for each in decision.findings) + Counter(decision.omitted)
    if unlisted := every - Counter(each.verdict for each in listed):
        yield _prose(f"Not listed: {tally(unlisted)}.")


def _findings_table(findings: Sequence[Finding]) -> str:
    rows = [
        [
            _prose(words(each.verdict)),
            _name(each.subject),
            _prose(each.reason),
            " ".join(code(record_id[:12]) for record_id in each.cites[:_MOST_CITES]),
        ]
        for each in findings
    ]
    return table(("finding", "subject", "why", "cites"), rows)


def _failures(described: Description, listed: Sequence[Finding]) -> Iterator[str]:
    """The full text and the job of the first findings' failures.

    A job's address is code and no link, since whoever wrote the trial chose it.
    """
    parts: list[list[str]] = []
    for finding in listed:
        cited = {each: described.citation(each) for each in finding.cites}
        failed = [each for each in cited if cited[each].label in ("failed", "ungradable")]
        if failed and finding.verdict not in described.display.quiet:
            trial = max(failed, key=described.texts.__contains__)
            url, text = cited[trial].job_url, described.texts.get(trial)
            heading = _name(finding.subject) + (f" in the job {code(url)}" if url else "")
            if text:
                parts.append([heading, code_block(abridged(text, _LONGEST_FAILURE))])
            elif url:
                parts.append([heading])
    if shown := parts[:_MOST_FAILURES]:
        yield _folded(f"{counted(len(shown), 'failure')} in detail", *chain.from_iterable(shown))


def _citations(described: Description, listed: Sequence[Finding], most: int) -> Iterator[str]:
    cites = list(dict.fromkeys(each for finding in listed for each in finding.cites[:_MOST_CITES]))
    rows = []
    for record_id in cites[:most]:
        cited = described.citation(record_id)
        where = " ".join(map(_name, cited.where))
        rows.append([code(record_id), _prose(cited.label), where, _name(cited.gist)])
    if rows:
        some = f"{len(rows):,} of " if len(rows) < len(cites) else ""
        titles = ("record", "outcome", "of", "says")
        yield _folded(some + counted(len(cites), "cited record"), table(titles, rows))


def _provenance(described: Description, rows: int) -> Iterator[str]:
    yield table(("what", "value"), ([name, _name(value)] for name, value in described.provenance))
    if described.settings and rows:
        yield "The policy's settings:"
        yield from _figures(described.settings, rows)
    yield "In a checkout with the store, these replay the decision and show all that it cites:"
    yield f"```\nledger verify\nledger show {described.decision.id[:12]}\n```"


def _figures(figures: Figures, most: int) -> list[str]:
    singles = Table([Column("figure"), Column("value")], list(figures.singles.items()))
    return list(_blocks([singles, *figures.tables.values()], most))


def _blocks(blocks: Iterable[Table | Paragraph], most: int) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Paragraph):
            yield from map(_prose, block.lines[:most])
        elif rows := block.rows[:most]:
            kept = [
                index
                for index, column in enumerate(block.columns)
                if not column.hide_empty or any(row[index] for row in rows)
            ]
            titles = [_prose(block.columns[index].title) for index in kept]
            yield table(titles, ([_prose(row[index]) for index in kept] for row in rows))
            if block.footer:
                yield _prose(block.footer)


def _folded(title: str, *parts: str) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *parts, "</details>"])


def _name(text: str) -> str:
    return code(_cut(text, _LONGEST_NAME))


def _prose(text: object) -> str:
    return prose(_cut(str(text), _LONGEST_TEXT))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
