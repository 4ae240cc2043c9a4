"""A decision and its evidence as one Markdown comment, within a size limit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ledger.decisions.decision import Decision
from ledger.decisions.rule import Finding
from ledger.errors import counted
from ledger.records.canonical import Record
from ledger.render.markdown import code, prose, table
from ledger.render.presentation import gist, single_figures, tabular_figures, tone, words

_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️", "plain": "ℹ️"}
_QUIET = ("healthy", "insufficient", "fulfilled", "met")
_MOST_OPEN = 15
_MOST_ROWS = 400
_MOST_CITES = 3
_LONGEST_NAME, _LONGEST_TEXT = 200, 600


def comment(
    decision: Decision,
    records: Mapping[str, Record],
    *,
    opening: str,
    link: str | None,
    most_bytes: int,
) -> str:
    """`records` holds the policy and what the findings cite. Lists are cut until it fits."""
    rows = _MOST_ROWS
    while True:
        parts = _parts(decision, records, link, rows)
        text = "\n\n".join([opening, *parts]) + "\n"
        if len(text.encode()) <= most_bytes or not rows:
            return text
        rows = rows * 3 // 4


def _parts(
    decision: Decision, records: Mapping[str, Record], link: str | None, rows: int
) -> Iterator[str]:
    rule, verdict = _prose(decision.rule), _prose(words(decision.verdict))
    yield f"### {_ICONS[tone(decision.verdict)]} Ledger {rule}: {verdict}"
    yield _prose(decision.summary)
    for label, notes in (("Stale", decision.stale), ("Note", decision.caveats)):
        yield from (f"> **{label}:** {_prose(note)}" for note in notes[: rows + 2])

    listed = sorted(decision.findings, key=lambda each: each.verdict in _QUIET)[:rows]
    first = [each for each in listed if each.verdict not in _QUIET][:_MOST_OPEN]
    if first:
        yield _findings(first)
    if rest := listed[len(first) :]:
        yield _folded(counted(len(rest), "more finding" if first else "finding"), _findings(rest))
    unlisted = Counter(each.verdict for each in decision.findings) + Counter(decision.omitted)
    if unlisted := unlisted - Counter(each.verdict for each in listed):
        counts = (f"{count:,} {words(verdict)}" for verdict, count in unlisted.items())
        yield _prose(f"Not listed: {', '.join(counts)}.")

    if figures := _figures(decision.question | decision.figures, rows):
        yield _folded("Figures", *figures)
    cites = dict.fromkeys(each for finding in listed for each in finding.cites[:_MOST_CITES])
    if cited := [_cited(each, records.get(each)) for each in list(cites)[:rows]]:
        titles = ("record", "case", "outcome", "run", "commit", "says")
        some = f"{len(cited):,} of " * (len(cited) < len(cites))
        yield _folded(some + counted(len(cites), "cited record"), table(titles, cited))
    yield _folded("How to check it", *_provenance(decision, records, rows))
    yield (
        f"<sub>Decision {code(decision.id[:12])} rests on"
        f" {counted(decision.evidence['count'], 'record')}."
        f"{f' [Full report](<{link}>)' if link else ''}</sub>"
    )


def _findings(findings: Sequence[Finding]) -> str:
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


def _figures(figures: Mapping[str, object], most: int) -> list[str]:
    tables = [[["figure", "value"], *map(list, single_figures(figures).items())]]
    tables += tabular_figures(figures).values()
    return [
        table([*map(_prose, titles)], ([*map(_prose, row)] for row in rows[:most]))
        for titles, *rows in tables
        if rows[:most] and titles
    ]


def _cited(record_id: str, record: Record | None) -> list[str]:
    if record is None:
        return [code(record_id), "", "not in the store", "", "", ""]
    return [
        code(record_id),
        _name(record.get("case_id", "")),
        _prose(record.get("outcome") or record.get("kind")),
        _name(record.get("run_id", "")),
        code(str(record.get("commit_sha", ""))[:10]),
        _name(gist(record)),
    ]


def _provenance(decision: Decision, records: Mapping[str, Record], rows: int) -> list[str]:
    settings = records.get(decision.policy, {}).get("settings") or {}
    heads = decision.heads[: min(rows + 1, 10)]
    facts = [
        ["decision", code(decision.id)],
        ["made at", _name(decision.decided_at)],
        ["rule", _prose(f"{decision.rule}, version {decision.rule_version}")],
        ["policy", _name(decision.policy)],
        ["digest of the evidence", _name(decision.evidence["digest"])],
        *(["head that it read", _name(head)] for head in heads),
    ]
    return [
        table(("what", "value"), facts),
        *(["The policy's settings:", *_figures(settings, rows)] if settings and rows else []),
        "In a checkout with the store, these replay the decision and show all that it cites:",
        f"```\nledger verify\nledger show {decision.id[:12]}\n```",
    ]


def _folded(title: str, *parts: str) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *parts, "</details>"])


def _name(text: object) -> str:
    return code(_cut(str(text), _LONGEST_NAME))


def _prose(text: object) -> str:
    return prose(_cut(str(text), _LONGEST_TEXT))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
