"""A digest in words and tables, once for the terminal and for Markdown."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ledger.errors import counted
from ledger.records.spelling import percent, short_id, subject
from ledger.triage.digest import Digest

Row = Mapping[str, Any]

_WEEKS_SHOWN = 12


class Field(NamedTuple):
    title: str
    cell: Callable[[Row], str]
    kind: str = "number"
    """A `number` and `prose` are ours. A `name`, a `message` and other `text` are users'."""
    optional: int = 0
    """Fields with the highest number are the first to go from a narrow terminal."""


class Section(NamedTuple):
    title: str
    rows: list[Row]
    fields: list[Field]


def headline(digest: Digest, quoted: Callable[[str], str] = str) -> str:
    """`quoted` is applied to the names of branches."""
    if not digest["runs"]:
        return "No run matches."
    days = dict.fromkeys([digest["first_at"][:10], digest["last_at"][:10]])
    found = [f"{len(digest[kind]):,} {kind}" for kind in ("broken", "flaky", "slower")]
    branches = {"": "no branch", "*": "any branch"}
    on = ", ".join(branches.get(each) or quoted(each) for each in digest["branches"])
    return (
        f"{counted(digest['runs'], 'run')} on {on}, {' to '.join(days)}: {', '.join(found)}, "
        f"{len(digest['quarantine']):,} in quarantine."
    )


def shallow_note(digest: Digest) -> str | None:
    if not digest["shallow"]:
        return None
    if begins := digest["history_begins"]:
        return (
            f"This store was pulled with --since, and its history begins on {begins[:10]}. "
            "A case may have failed before that."
        )
    return "This store holds only what a CI job needs. To triage all of history, pull it first."


def sections(digest: Digest) -> list[Section]:
    """Those that have rows."""
    passing = [row for row in digest["fixed"] + digest["flaky"] if row["clean_runs"]]
    every = [
        Section("Causes", digest["causes"], _CAUSES),
        Section("Broken", digest["broken"], _BROKEN),
        Section("Flaky", digest["flaky"], _FLAKY),
        Section("Is it fixed?", sorted(passing, key=lambda row: row["chance"]), _FIXED),
        Section("Slower", digest["slower"], _SLOWER),
        Section("In quarantine", digest["quarantine"], _QUARANTINE),
        Section("By week", digest["trend"][::-1][:_WEEKS_SHOWN], _TREND),
    ]
    return [section for section in every if section.rows]


def commit_range(row: Row) -> str:
    """As git takes it; else the first commit alone, or the day."""
    good, first = short_id(row["good_commit"])[:8], short_id(row["first_commit"])[:8]
    if good and first and good != first:
        return f"{good}..{first}"
    return first or row["first_at"][:10]


def recovery(row: Row) -> str:
    """Whether a fix worked."""
    if not row["clean_runs"]:
        return "failed its last run"
    said = f"{counted(row['clean_runs'], 'clean run')} since"
    said += f"; {percent(row['chance'])} likely at the old rate"
    if row["runs_needed"] is None:
        return f"{said}; too rare to tell"
    return f"{said}; needs {row['runs_needed']:,} more" if row["runs_needed"] else f"{said}: fixed"


def _count(title: str, key: str, optional: int = 0) -> Field:
    return Field(title, lambda row: f"{row[key]:,}", optional=optional)


def _minutes(title: str, key: str) -> Field:
    return Field(title, lambda row: f"{row[key]:,.1f}")


def _seen(title: str) -> Field:
    return Field(
        title, lambda row: short_id(row[f"{title}_commit"])[:8] or row[f"{title}_at"][:10], "text"
    )


_CASE = [Field("case", lambda row: row["case_id"], "name"), Field("subject", subject, "name")]
_OWNERS = Field("owners", lambda row: " ".join(row["owners"]), "text")
_RANGE = Field("since", commit_range, "text")
_LEG = Field("leg", lambda row: row["leg"] or "", "name")
_COST = [
    _count("blocked", "runs_blocked"),
    _count("reruns", "reruns", optional=3),
    _minutes("minutes", "minutes")._replace(optional=2),
]
_CAUSES = [
    Field("signature", lambda row: row["signature"] or "(no message)", "message"),
    _count("cases", "cases"),
    _count("runs", "runs"),
    _seen("first"),
    _seen("last"),
]
_BROKEN = [*_CASE, _count("failed runs", "failed_runs", optional=4), *_COST, _RANGE, _OWNERS]
_FLAKY = [
    *_CASE,
    Field("intermittent", lambda row: percent(row["intermittent_rate"])),
    *_COST,
    _RANGE,
    _OWNERS,
]
_FIXED = [*_CASE, Field("since it last failed", recovery, "prose")]
_SLOWER = [
    *_CASE,
    _LEG,
    Field("before", lambda row: f"{row['before_s']:,.2f} s"),
    Field("now", lambda row: f"{row['after_s']:,.2f} s"),
    _RANGE,
    _OWNERS,
]
_QUARANTINE = [
    _CASE[0],
    _LEG,
    Field("why", lambda row: row["reason"], "message"),
    Field("owner", lambda row: row["owner"] or " ".join(row["owners"]), "text"),
    Field("until", lambda row: row["until"][:10]),
]
_TREND = [
    Field("week of", lambda row: row["week"]),
    _count("runs", "runs"),
    Field("green", lambda row: percent(row["green_runs"] / row["runs"])),
    _count("flaky cases", "flaky_cases"),
    _minutes("minutes lost", "minutes_lost"),
]
