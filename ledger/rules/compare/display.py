"""How a comparison is shown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ledger.decisions.decision import Decision
from ledger.decisions.display import Column, Display, Interval, Paragraph, Table
from ledger.errors import counted
from ledger.records.spelling import short_id
from ledger.stats.wording import figure

_MOST_MOVES, _MOST_NAMED = 10, 3
_LEFT_OUT = {
    "unpaired": ("case", "that only one arm ran"),
    "changed_identity": ("case", "whose identity changed"),
    "no_value": ("case", "without a value in one arm"),
    "ungradable": ("ungradable trial", ""),
    "retries": ("retried trial", ""),
    "skipped": ("skipped trial", ""),
    "other_series": ("trial", "of older or unmatched series"),
}


def display(decision: Decision) -> Display:
    figures = decision.figures
    arms = [arm.get("called") or short_id(arm["name"]) for arm in figures["arms"]]
    metrics = [figures, *figures["beside"]] if figures["cases"] else []
    return Display(
        above=[Table(_columns("metric", arms), [_sides(each["metric"], each) for each in metrics])],
        digest=[_moved(decision, verdict, arms) for verdict in ("regressed", "improved")],
        below=[Paragraph(list(_notes(decision)))],
        interval=_interval(decision, arms),
    )


def _columns(title: str, arms: Sequence[str]) -> list[Column]:
    sides = [Column(arm, right=True, shrinks="middle") for arm in arms]
    return [Column(title, shrinks="middle"), *sides, Column("change", right=True)]


def _sides(name: str, figures: Mapping[str, Any]) -> list[str]:
    before, after = figure(figures["baseline"]), figure(figures["challenger"])
    return [name, before, after, figure(figures["delta"], "+")]


def _moved(decision: Decision, verdict: str, arms: Sequence[str]) -> Table:
    count = decision.figures[verdict]
    listed = [each for each in decision.findings if each.verdict == verdict][:_MOST_MOVES]
    more = count - len(listed)
    return Table(
        _columns(f"{counted(count, 'case')} {verdict}", arms),
        [_sides(each.subject, each.figures) for each in listed],
        f"and {more:,} more; --format json or csv has all." if more else "",
    )


def _notes(decision: Decision) -> Iterator[str]:
    for key, (noun, which) in _LEFT_OUT.items():
        if count := decision.figures["left_out"][key]:
            named = [each.subject for each in decision.findings if each.verdict == key]
            what = f"{counted(count, noun)} {which}".rstrip()
            yield f"Left out: {what}{_examples(named[:_MOST_NAMED], count)}"
    yield from (f"Note: {each.reason}" for each in decision.findings if each.verdict == "note")
    if decision.verdict == "no_difference":
        yield "To fail on a smaller loss than this margin, pass --no-worse-than."


def _examples(named: list[str], count: int) -> str:
    if not named:
        return "."
    return ": " + ", ".join([*named, "…"] if count > len(named) else named)


def _interval(decision: Decision, arms: Sequence[str]) -> Interval | None:
    figures = decision.figures
    if figures.get("low") is None:
        return None
    baseline, challenger = arms
    is_settled = decision.verdict in ("better", "worse", "no_worse")
    margin = 0.0 if is_settled else figures["margin"] or 0.0
    return Interval(baseline, challenger, figures["delta"], figures["low"], figures["high"], margin)
