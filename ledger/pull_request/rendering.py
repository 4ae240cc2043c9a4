"""A review as Markdown, and as GitHub's workflow commands. Users' text stays text in both."""

from ledger.pull_request.result import Review, ReviewCheck, ReviewRemark
from ledger.render.annotations import annotation
from ledger.render.markdown import code, prose, table

MOST_REMARKS = 20
"""For each check, in anything but JSON and CSV."""

_LEVELS = ("error", "warning", "notice")
_MOST_CHARACTERS = 500


def headline(review: Review) -> str:
    failed = [check.name for check in review.checks if check.status == "failed"]
    if failed:
        return f"The evidence does not hold: {', '.join(failed)}"
    is_plain = all(check.status == "ok" for check in review.checks)
    return "The evidence holds" if is_plain else "The evidence holds, with points to look at"


def listed(check: ReviewCheck) -> list[ReviewRemark]:
    """The weightiest remarks, and one that counts the rest."""
    remarks = sorted(check.remarks, key=lambda remark: _LEVELS.index(remark.level))
    if rest := remarks[MOST_REMARKS:]:
        message = f"And {len(rest):,} more, which JSON lists."
        remarks[MOST_REMARKS:] = [ReviewRemark(rest[0].level, message)]
    return remarks


def place_of(remark: ReviewRemark) -> str:
    return f"{remark.file}:{remark.line}" if remark.file and remark.line else remark.file or ""


def as_markdown(review: Review) -> str:
    rows = []
    for check in review.checks:
        status = check.status if check.status == "ok" else f"**{check.status}**"
        rows.append([check.name, status, prose(check.summary)])
    recorded = f" Recorded as {code(review.id[:12])}." if review.id else ""
    parts = [
        f"## {headline(review)}",
        f"Reviewed head {code(review.head[:12])} against base {code(review.base[:12])}.{recorded}",
        table(["check", "result", "summary"], rows),
    ]
    for check in review.checks:
        if check.remarks:
            parts += [f"### {check.name}", "\n".join(map(_item, listed(check)))]
    return "\n\n".join(parts)


def _item(remark: ReviewRemark) -> str:
    place = f" {code(place_of(remark))}" if remark.file else ""
    return f"- **{remark.level}**{place}: {prose(_brief(remark.message))}"


def as_annotations(review: Review) -> str:
    lines = []
    for check in review.checks:
        lines.append(f"{check.name}: {check.status}. {check.summary}.")
        for remark in listed(check):
            given = {"file": remark.file, "line": remark.line, "title": f"ledger {check.name}"}
            lines.append(annotation(remark.level, _brief(remark.message), **given))
    return "\n".join([*lines, f"{headline(review)}."])


def _brief(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
