"""What is new in a triage, as a message for Slack and its like. Users' text does nothing there."""

import html
from collections.abc import Sequence

from ledger.errors import counted
from ledger.records.spelling import percent, printable, subject
from ledger.triage.digest import Digest
from ledger.triage.news import Item
from ledger.triage.sections import commit_range, headline, recovery

_MOST_ITEMS = 20
_MOST_CHARS = 200
# A word joiner is invisible, and keeps a mention or an address from being found.
_DISARMED = str.maketrans({"`": "'", "@": "@\u2060", "/": "/\u2060"})


def news_message(digest: Digest, items: Sequence[Item], link: str | None) -> str:
    lines = [f"Triage: {headline(digest, _quoted)} New since last time:"]
    lines += [f"• {_line(item)}" for item in items[:_MOST_ITEMS]]
    if len(items) > _MOST_ITEMS:
        lines.append(f"And {len(items) - _MOST_ITEMS:,} more.")
    return "\n".join([*lines, html.escape(link, quote=False)] if link else lines)


def _line(item: Item) -> str:
    kind, row = item
    if kind == "causes":
        cause = _quoted(row["signature"] or "(no message)")
        return f"{counted(row['cases'], 'case')} failed with {cause}"
    case = _quoted(f"{row['case_id']} {row.get('leg') or ''}")
    if "params" in row and subject(row):
        case += f" on {_quoted(subject(row))}"
    if kind == "quarantine":
        said = f"In quarantine until {row['until'][:10]}: {case}, for {_quoted(row['reason'])}"
    elif kind == "fixed":
        said = f"{case}: {html.escape(recovery(row))}"
    else:
        said = f"{kind.capitalize()}: {case} since {_quoted(commit_range(row))}"
    if kind == "flaky":
        said += f", failing {html.escape(percent(row['intermittent_rate']))} of trials"
    elif kind == "slower":
        said += f", from {row['before_s']:,.2f} s to {row['after_s']:,.2f} s"
    owners = row.get("owner") or " ".join(row["owners"])
    return f"{said} ({_quoted(owners)})" if owners else said


def _quoted(text: str) -> str:
    cut = text if len(text) <= _MOST_CHARS else f"{text[:_MOST_CHARS]}…"
    return f"`{html.escape(printable(cut).strip().translate(_DISARMED), quote=False)}`"
