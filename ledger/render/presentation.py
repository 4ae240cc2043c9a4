"""A decision of any rule, made ready to show in a page or a comment."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ledger.decisions.decision import Decision
from ledger.records.canonical import Record
from ledger.records.decision import present
from ledger.stats.wording import figure

_TONES = {
    "good": "pass better no_difference selected promote fulfilled healthy release improved met",
    "bad": "fail worse none reject invalid not_fulfilled failed broken disqualified regressed"
    " not_met",
    "warn": "insufficient missing flaky drift quarantine excluded unknown",
}
_TONE_OF = {verdict: tone for tone, verdicts in _TONES.items() for verdict in verdicts.split()}


class Interval(NamedTuple):
    """The challenger less the baseline."""

    baseline: str
    challenger: str
    delta: float
    low: float
    high: float


def tone(verdict: str) -> str:
    """`good`, `bad`, `warn`, or `plain` for any other verdict."""
    return _TONE_OF.get(verdict, "plain")


def words(name: str) -> str:
    return name.replace("_", " ")


def spelt(value: object) -> str:
    """Any figure, on one line."""
    if isinstance(value, Mapping):
        return ", ".join(f"{words(name)} {spelt(item)}" for name, item in present(value))
    if isinstance(value, list):
        return ", ".join(map(spelt, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return figure(value) if value is None or isinstance(value, float) else str(value)


def single_figures(figures: Mapping[str, Any]) -> dict[str, str]:
    return {words(name): spelt(value) for name, value in present(figures) if not _rows(value)}


def tabular_figures(figures: Mapping[str, Any]) -> dict[str, list[list[str]]]:
    """Each figure that is made of objects, as a row of titles and then the rows."""
    tables = {}
    for name, value in figures.items():
        if rows := _rows(value):
            titles = list(dict.fromkeys(key for row in rows for key, _ in present(row)))
            titles.sort(key=lambda key: not any(isinstance(row.get(key), str) for row in rows))
            cells = [[spelt(row.get(key)) for key in titles] for row in rows]
            tables[words(name)] = [list(map(words, titles)), *cells]
    return tables


def interval(decision: Decision) -> Interval | None:
    """The difference that a decision measured, if its figures hold one with an interval."""
    figures = decision.figures
    numbers: list[Any] = [figures.get("delta", figures.get("lead"))]
    numbers += [figures.get("low"), figures.get("high")]
    if not all(isinstance(each, int | float) for each in numbers):
        return None
    named = decision.question | figures
    if len(arms := _rows(figures.get("arms"))) == 2:
        names = [arm.get("called") or arm.get("name") for arm in arms]
    else:
        names = [named.get("runner_up"), named.get("selected")]
    return Interval(str(names[0] or "baseline"), str(names[1] or "challenger"), *numbers)


def gist(record: Record) -> str:
    """What a cited record says, in its first line."""
    said = ", ".join(map(str, record.get("violations", ())))
    text = record.get("message") or record.get("reason") or record.get("summary") or ""
    return ": ".join(filter(None, [said, str(text).partition("\n")[0]]))


def _rows(value: object) -> list[Mapping[str, Any]]:
    """Of a list of objects, or an object of objects; else none."""
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        return [{"name": name, **row} for name, row in value.items()]
    if isinstance(value, list) and all(isinstance(row, Mapping) for row in value):
        return value
    return []
